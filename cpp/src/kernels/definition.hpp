// A kernel's file has two halves. With SMM_ISA it is compiled for each instruction set, and lists
// its formulas in SMM_DEFINE_FORMULAS. Without, it defines a `Form`, and names it in
// SMM_DEFINE_FORM.
#pragma once

#ifdef SMM_ISA

#include "simd/tile.hpp"

#define SMM_FORMULAS_OF(name, isa) SMM_PASTE(name##_table_, isa)
#define SMM_DEFINE_FORMULAS(name, ...)                   \
  const Formula* SMM_FORMULAS_OF(name, SMM_ISA)() {      \
    static constexpr Formula formulas[] = {__VA_ARGS__}; \
    return formulas;                                     \
  }

#else

#include "kernels/forms.hpp"

#ifdef SMM_X86
#define SMM_BY_LEVEL(name) name##_table_baseline, name##_table_avx2, name##_table_avx512
#else
#define SMM_BY_LEVEL(name) name##_table_baseline
#endif

#define SMM_DEFINE_FORM(name, Class)                                            \
  namespace simd {                                                              \
  using Formulas = const Formula*();                                            \
  Formulas SMM_BY_LEVEL(name);                                                  \
  constexpr Formulas* name##_tables[] = {SMM_BY_LEVEL(name)};                   \
  }                                                                             \
  const Form& name##_form() {                                                   \
    static const Class form{#name, simd::name##_tables[simd::table().level]()}; \
    return form;                                                                \
  }

#endif
