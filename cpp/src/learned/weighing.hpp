// The labels say which facts matter, and how much each term counts.
#pragma once

#include "gram/kernel.hpp"
#include "learned/description.hpp"

namespace smm {

struct Weighed {
  Weighting weighting;
  Kernel kernel;  // On the descriptions that the weighting makes.
};

/// Each fact's mean and deviation, and the share of its variance that lies between the classes.
struct FactMoments {
  std::vector<double> means, deviations, explained;

  FactMoments(const FloatMatrix& facts, const Labels& labels);
};

/// Each term is exp(-rate distance / its mean), with a share by its alignment with the labels.
/// `description` gives the facts' layout.
/// A term below `least_share` is not worth its time.
Weighed weigh(const Description& description, const FloatMatrix& facts, const Labels& labels,
              double least_share = 0.01);

}  // namespace smm
