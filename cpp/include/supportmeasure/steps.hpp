// What a model does to measures before its kernel sees them.
#pragma once

#include <memory>
#include <vector>

#include <supportmeasure/archive.hpp>
#include <supportmeasure/measures.hpp>

namespace smm {

class Step;

/// Maps from measures to measures, one after another. They are saved with the model.
struct Steps {
  std::vector<std::shared_ptr<const Step>> list;

  /// x becomes asinh(x / scale), and its error half the width of the image of x +- error. A
  /// feature whose scale is 0 stays as it is.
  static Steps log_scale(std::vector<double> scales);

  Steps then(const Steps& later) const;
  Measures transform(const Measures& x, const Runtime& runtime = {}) const;

  Archive to_archive() const;
  /// Also opens any transformer, or pipeline of them. One that makes vectors gives them as points.
  static Steps from_archive(const Archive& archive);
};

}  // namespace smm
