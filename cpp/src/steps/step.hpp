// A fitted map from measures to measures. model/steps.cpp lists the kinds, for reading.
#pragma once

#include <supportmeasure/steps.hpp>

#include "file/fields.hpp"

namespace smm {

class Step {
 public:
  virtual ~Step() = default;

  /// Of the measures that it takes.
  virtual Index n_features() const = 0;
  /// One measure for each of x, which depends on no other.
  virtual Measures apply(const Measures& x) const = 0;
  /// Whether it takes measures that are not in memory, and gives small ones however large they are.
  virtual bool streams() const { return false; }
  /// Its "type", and its fields.
  virtual void write(const Writer& out) const = 0;
};

using StepPointer = std::shared_ptr<const Step>;

StepPointer read_log_scale(const Reader& in);
StepPointer read_shrinkage(const Reader& in);
StepPointer read_feature_map(const Reader& in);

inline Measures apply(const Steps& steps, Measures x) {
  for (const StepPointer& step : steps.list) x = step->apply(step->streams() ? x : x.loaded());
  return x.loaded();
}

/// The last step if it is a T, or else null.
template <class T>
const T* last_step(const Steps& steps) {
  return steps.list.empty() ? nullptr : dynamic_cast<const T*>(steps.list.back().get());
}

void write_steps(const Writer& out, const Steps& steps);
Steps read_steps(const Reader& in);

/// Opens the last part of a pipeline's file with `read`, behind the steps that its other parts are.
/// Any other file is its own last part.
void open_pipeline(const Archive& archive,
                   const std::function<void(const Reader&, const Steps&)>& read);

}  // namespace smm
