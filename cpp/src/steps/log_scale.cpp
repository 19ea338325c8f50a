// asinh(x / scale) is log(2x / scale) well above the scale and linear near 0, so zeros and negative
// values, in new data too, stay valid.
#include "base/parallel.hpp"
#include "measures/components.hpp"
#include "steps/step.hpp"

namespace smm {
namespace {

class LogScale final : public Step {
 public:
  explicit LogScale(std::vector<double> scales) : scales_(std::move(scales)) {
    const auto usable = [](double scale) { return scale >= 0 && scale <= kLargestValue; };
    require(!scales_.empty() && std::all_of(scales_.begin(), scales_.end(), usable),
            "a log scale needs one finite number of at least 0 for each feature");
  }

  Index n_features() const override { return length(scales_); }

  Measures apply(const Measures& x) const override {
    const Index d = n_features();
    require(x.n_features() == d, "X has ", x.n_features(), " features, but ", d,
            " are expected; use the same features throughout");
    const Components from = x.compact();
    Components to = from;
    const Index rows = (length(from.means) + length(from.float_means)) / d;
    to.float_means = {};
    to.means.resize(rows * d);
    if (to.covariance == Covariance::spherical) to.covariance = Covariance::diagonal;
    to.covariances.resize(checked_size(rows, to.covariance_size()));
    parallel_ranges(rows, 40 * static_cast<double>(d), [&](Index begin, Index end) {
      std::vector<double> slopes(d);
      for (Index c = begin; c < end; ++c) bend(from, c, to, slopes);
    });
    return Measures(std::move(to)).with_covariates(x.covariates());
  }

  void write(const Writer& out) const override {
    out("type", std::string("LogScale"));
    out("scales", scales_);
  }

 private:
  // A covariance keeps its correlations: each feature is stretched by its chord's slope.
  void bend(const Components& from, Index c, Components& to, std::vector<double>& slopes) const {
    const Index d = n_features();
    for (Index k = 0; k < d; ++k) {
      const double value = from.means.empty() ? from.float_means[c * d + k] : from.means[c * d + k];
      const double error = std::sqrt(covariance_entry(from, c, k, k));
      const auto image = [&](double at) { return std::asinh(at / scales_[k]); };
      to.means[c * d + k] = scales_[k] > 0 ? image(value) : value;
      const bool stretched = scales_[k] > 0 && error > 0 && !std::isnan(value);
      slopes[k] = stretched ? (image(value + error) - image(value - error)) / (2 * error) : 1;
    }
    const bool full = to.covariance == Covariance::full;
    Index at = c * to.covariance_size();
    for (Index i = 0; to.covariance_size() > 0 && i < d; ++i) {
      for (Index j = full ? 0 : i; j < (full ? d : i + 1); ++j)
        to.covariances[at++] = covariance_entry(from, c, i, j) * slopes[i] * slopes[j];
    }
  }

  std::vector<double> scales_;
};

}  // namespace

Steps Steps::log_scale(std::vector<double> scales) {
  return {{std::make_shared<const LogScale>(std::move(scales))}};
}

StepPointer read_log_scale(const Reader& in) {
  std::vector<double> scales;
  in("scales", scales);
  return std::make_shared<const LogScale>(std::move(scales));
}

}  // namespace smm
