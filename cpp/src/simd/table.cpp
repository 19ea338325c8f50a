// Compiled once for each instruction set, with SMM_ISA naming it.
#include "simd/algebra.hpp"
#include "simd/describing.hpp"
#include "simd/selection.hpp"
#include "simd/writing.hpp"

#define SMM_QUOTE(name) #name
#define SMM_NAME(name) SMM_QUOTE(name)
#define SMM_TABLE(isa) SMM_PASTE(table_, isa)

namespace smm::simd {
namespace {

constexpr Table make_table() {
  Table table{};
  table.name = SMM_NAME(SMM_ISA);
  table.level = kBytes / 32;
  table.sum_segments = sum_segments;
  table.scale_row = scale_row;
  table.rbf_of_distance = rbf_of_distance;
  table.write_block = write_block<double>;
  table.write_float_block = write_block<float>;
  table.dot = dot;
  table.all_finite = all_finite;
  table.add_rows = add_rows<double>;
  table.add_float_rows = add_rows<float>;
  table.solve_lower = solve_lower;
  table.solve_width = kSolveWidth;
  table.transpose = transpose_points;
  table.bend = bend;
  table.decay = decay;
  table.soft_maximum = soft_maximum;
  table.multiply = multiply;
  table.cross = cross;
  table.column_norms = column_norms;
  table.row_moments = row_moments;
  table.column_best = column_best;
  table.soften = soften;
  table.extremes = extremes;
  table.take_step = take_step;
  table.best_partner = best_partner;
  return table;
}

constexpr Table kTable = make_table();

}  // namespace

const Table& SMM_TABLE(SMM_ISA)() { return kTable; }

}  // namespace smm::simd
