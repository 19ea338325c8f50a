// Sets of similar points whose share of a measure tells its class.
#include <map>

#include <supportmeasure/findings.hpp>

#include "base/parallel.hpp"
#include "learned/contrast.hpp"
#include "learned/influence.hpp"
#include "learned/survey.hpp"
#include "measures/components.hpp"
#include "measures/validation.hpp"

namespace smm {
namespace {

constexpr Index kMostPopulations = 10;
constexpr float kLevelsPerUnit = 2;  // Of the detector's g.

// Some points of all the measures.
struct Cell {
  std::vector<std::pair<Index, double>> shares;  // A measure may come more than once.
  double mass = 0;
  double count = 0;
  std::vector<double> sums, squares;  // Of x.
  std::vector<double> raw, known;     // The sums of the given values, and the mass that has one.

  Cell(Index d, Index n_features) : sums(d), squares(d), raw(n_features), known(n_features) {}

  void add(Index measure, double share, const FloatMatrix& x, Index j, const double* given) {
    if (shares.empty() || shares.back().first != measure) shares.emplace_back(measure, 0);
    shares.back().second += share;
    mass += share;
    count += 1;
    for (Index k = 0; k < x.rows; ++k) {
      sums[k] += share * x(k, j);
      squares[k] += share * square(x(k, j));
    }
    for (Index k = 0; k < length(raw); ++k) {
      raw[k] += std::isnan(given[k]) ? 0 : share * given[k];
      known[k] += std::isnan(given[k]) ? 0 : share;
    }
  }

  void join(const Cell& other) {
    shares.insert(shares.end(), other.shares.begin(), other.shares.end());
    mass += other.mass;
    count += other.count;
    for (const auto part : {&Cell::sums, &Cell::squares, &Cell::raw, &Cell::known}) {
      for (Index k = 0; k < length(this->*part); ++k) (this->*part)[k] += (other.*part)[k];
    }
  }

  double mean(Index k) const { return sums[k] / mass; }
  double variance(Index k) const { return std::max(squares[k] / mass - square(mean(k)), 0.0); }

  /// Whether no gap lies between the cells. Halves of
  /// an even cloud are 1.7 times the sum of their deviations apart, along the line between them.
  bool touches(const Cell& other) const {
    // A few points understate their spread, so each cell gets one more, of the usual variance.
    const double usual = 1 / static_cast<double>(sums.size());
    double distance = 0;
    double own = 0;
    double its = 0;
    for (Index k = 0; k < length(sums); ++k) {
      const double gap = square(mean(k) - other.mean(k));
      distance += gap;
      own += gap * (variance(k) + usual / (count + 1));
      its += gap * (other.variance(k) + usual / (other.count + 1));
    }
    return distance <= 2.2 * (std::sqrt(own) + std::sqrt(its));
  }
};

// A score that told little on held-out bags has little weight. What it picks in the training bags
// is only what it was fitted to.
Indices leading_scores(const Description& description) {
  const Weighting& weighting = description.weighting;
  std::vector<float> weights(description.detector.size(), 0.0F);
  float most = 0;
  for (Index j = 0; j < weighting.size(); ++j) {
    const Index t = weighting.facts[j] - description.first_score();
    if (t >= 0) most = std::max(most, weights[t] = weighting.weights[j]);
  }
  for (float& weight : weights) weight = weight > most / 4 ? weight : 0;
  return nonzero(weights);
}

// Every point goes to its nearest landmark; an odd point also to its level in each detector score.
class Cells {
 public:
  explicit Cells(const Description& description)
      : description_(description),
        atlas_(*description.atlas),
        chunk_(atlas_),
        scores_(leading_scores(description)),
        empty(atlas_.space.d(), atlas_.space.n_features()),
        landmarks(atlas_.fine.size(), empty),
        levels(description.detector.size()) {}

  /// Measure i of `given` is measure i of x before the steps, and is number `measure` in all.
  void add(const Measures& given, const Measures& x, Index i, Index measure) {
    const Bag bag(x, i);
    MeanReader mean_of(*given.data());
    const auto raw = [&](Index place) {
      return mean_of(given.begin(i) + bag.components[place] - x.begin(i));
    };
    for (Index first = 0; first < bag.size(); first += Chunk::kSize) {
      checkpoint();
      chunk_.locate(bag, first, std::min(Chunk::kSize, bag.size() - first));
      for (Index j = 0; j < chunk_.n; ++j)
        landmarks[chunk_.nearest[j]].add(measure, chunk_.weights[j], chunk_.x, j, raw(first + j));
    }
    if (levels.empty()) return;
    std::vector<float> summary(atlas_.width(true));
    atlas_.summarise(x.subset({i}), true, summary.data());
    const Detections found(description_, bag, summary.data());
    const Index n = length(found.places);
    atlas_.space.scale(bag.data, take(bag.components, found.places).data(), n, chunk_.x);
    for (const Index t : scores_) {
      for (Index j = 0; j < n; ++j) {
        const float level = std::floor(kLevelsPerUnit * std::clamp(found.g(t, j), -16.0F, 48.0F));
        levels[t]
            .try_emplace(level, empty)
            .first->second.add(measure, bag.weights[found.places[j]], chunk_.x, j,
                               raw(found.places[j]));
      }
    }
  }

 private:
  const Description& description_;
  const Atlas& atlas_;
  Chunk chunk_;
  Indices scores_;

 public:
  Cell empty;
  std::vector<Cell> landmarks;
  std::vector<std::map<float, Cell, std::greater<>>> levels;
};

// A cell, and what its share says about the class. The root evens out the noise of counting.
struct Story {
  Cell cell;
  bool detected;
  std::vector<double> shares;   // By class.
  std::vector<double> profile;  // Of length 1: how far each class's root is from the mean.
  double explained = 0;

  Story(Cell points, bool by_detector, const Indices& classes, const std::vector<double>& counts)
      : cell(std::move(points)), detected(by_detector), shares(counts.size()), profile(shares) {
    std::vector<double> each(classes.size(), 0.0);
    for (const auto& [measure, share] : cell.shares) each[measure] += share;
    for (Index i = 0; i < length(each); ++i) {
      shares[classes[i]] += each[i] / counts[classes[i]];
      profile[classes[i]] += std::sqrt(each[i]);
    }
    const double mean = sum(profile) / sum(counts);
    const double variance = sum(each) - sum(counts) * square(mean);
    double between = 0;
    for (Index c = 0; c < length(counts); ++c) {
      profile[c] = (profile[c] - counts[c] * mean) / std::sqrt(std::max(counts[c], 1.0));
      between += square(profile[c]);
    }
    for (double& value : profile) value /= std::max(std::sqrt(between), 1e-100);
    if (variance > 1e-6 * sum(each)) explained = std::min(between / variance, 1.0);
  }

  bool agrees(const Story& other) const {
    return std::inner_product(profile.begin(), profile.end(), other.profile.begin(), 0.0) > 0.8;
  }
};

class Grouper {
 public:
  Grouper(const Cells& cells, const Indices& classes, Index n_cases)
      : classes_(classes), n_cases_(static_cast<double>(n_cases)) {
    for (const Index c : classes) {
      if (c >= length(counts_)) counts_.resize(c + 1, 0.0);
      ++counts_[c];
    }
    for (const Cell& cell : cells.landmarks) {
      if (cell.mass > 0) left_.push_back(story(cell, false));
    }
    for (const auto& levels : cells.levels) add_highest(levels, cells.empty);
    std::stable_sort(left_.begin(), left_.end(),
                     [](const Story& a, const Story& b) { return a.explained > b.explained; });
  }

  /// The best always, and the others if chance is unlikely to give as much.
  std::vector<Story> populations() {
    std::vector<Story> found;
    while (!left_.empty() && length(found) < 2 * kMostPopulations) found.push_back(grow());
    // All the other points tell as much as a population does, so a near tie goes to the smaller.
    const auto rank = [&](const Story& s) {
      return s.explained * (1 - s.cell.mass / sum(counts_) / 5);
    };
    std::stable_sort(found.begin(), found.end(),
                     [&](const Story& a, const Story& b) { return rank(a) > rank(b); });
    while (length(found) > kMostPopulations || (found.size() > 1 && !tells(found.back())))
      found.pop_back();
    return found;
  }

 private:
  Story story(Cell cell, bool detected) const {
    return {std::move(cell), detected, classes_, counts_};
  }

  // By chance (n - 1) explained is chi-square. This bound is near its 99.8% point.
  bool tells(const Story& story) const {
    const auto freedom = static_cast<double>(nonzero(counts_).size()) - 1;
    return (n_cases_ - 1) * story.explained > freedom + 3 * std::sqrt(2 * freedom) + 4;
  }

  // The points above the level that tells most.
  template <class Levels>
  void add_highest(const Levels& levels, Cell above) {
    std::optional<Story> best;
    for (const auto& level : levels) {
      above.join(level.second);
      Story next = story(above, true);
      if (!best || next.explained > best->explained) best = std::move(next);
    }
    if (best) left_.push_back(std::move(*best));
  }

  // The best that is left takes in each neighbour with the same story, if that makes it more
  // telling or the neighbour would be listed beside it. The detector's points also belong to
  // landmarks, so there the lesser of two neighbours is only dropped.
  Story grow() {
    Story whole = std::move(left_.front());
    left_.erase(left_.begin());
    std::vector<Cell> members{whole.cell};
    for (Index m = 0; m < length(members); ++m) {
      for (auto other = left_.begin(); other != left_.end();) {
        checkpoint();
        bool taken = whole.agrees(*other) && members[m].touches(other->cell);
        if (taken && !whole.detected && !other->detected) {
          Cell both = whole.cell;
          both.join(other->cell);
          Story joined = story(std::move(both), false);
          taken = joined.explained > whole.explained ||
                  (tells(*other) && joined.explained > 0.8 * whole.explained);
          if (taken) whole = std::move(joined);
          if (taken) members.push_back(other->cell);
        }
        other = taken ? left_.erase(other) : other + 1;
      }
    }
    return whole;
  }

  const Indices& classes_;
  double n_cases_;
  std::vector<double> counts_;
  std::vector<Story> left_;  // The most telling first.
};

// A feature is distinctive if it sets the cell apart both from all points and from its neighbours.
Population described(const Story& story, const Cell& all, const std::vector<Cell>& others,
                     const Indices& live) {
  const Cell& cell = story.cell;
  Population found{cell.raw, story.shares, std::vector<double>(cell.raw.size(), 0.0),
                   range(0, length(cell.raw)), story.explained};
  for (Index k = 0; k < length(cell.raw); ++k) found.centre[k] /= cell.known[k];
  std::vector<std::vector<double>> gaps;
  for (const Cell& other : others) {
    if (other.mass == 0 || other.touches(cell)) continue;
    std::vector<double>& gap = gaps.emplace_back();
    for (Index k = 0; k < length(live); ++k) gap.push_back(cell.mean(k) - other.mean(k));
  }
  const std::vector<double> near = nearest_gaps(gaps, length(live));
  std::vector<double> ranks(cell.raw.size(), 0.0);
  for (Index k = 0; k < length(live); ++k) {
    found.departures[live[k]] = (cell.mean(k) - all.mean(k)) / std::sqrt(all.variance(k) + 1e-12);
    ranks[live[k]] = square(found.departures[live[k]]) * near[k];
  }
  std::stable_sort(found.features.begin(), found.features.end(),
                   [&](Index a, Index b) { return ranks[a] > ranks[b]; });
  return found;
}

}  // namespace

std::vector<Population> populations(const Model& model, const Measures& x, const Indices& classes,
                                    std::optional<Index> n_groups, const Runtime& runtime) {
  const Scope scope(runtime);
  const Description& description = description_of(model.state(), "populations");
  require(length(classes) == x.size(), "y has ", classes.size(), " values for ", x.size(),
          " measures; give one a measure");
  const auto [least, most] = std::minmax_element(classes.begin(), classes.end());
  require(x.size() > 0 && *least < *most,
          "populations compares classes, so y needs at least two distinct values");
  require(*least >= 0 && *most < x.size(), "classes must be numbered from 0");
  const Stage stage("Finding populations");
  Cells cells(description);
  for_each_loaded(x, [&](Index first, const Measures& given) {
    for_measures(range(first, first + given.size()), [&] {
      const Measures part = apply(earlier_steps(model.state()), given);
      require_usable(part, description.n_features());
      for (Index i = 0; i < part.size(); ++i) {
        require(part.n_features() == given.n_features() &&
                    part.end(i) - part.begin(i) == given.end(i) - given.begin(i),
                "the steps before this model replace the points or features of X; ask the last "
                "part of the pipeline, with the output of the others");
        cells.add(given, part, i, first + i);
        stage.advance(1 / static_cast<double>(x.size()));
      }
    });
  });
  Cell all = cells.empty;
  for (const Cell& cell : cells.landmarks) all.join(cell);
  std::vector<Population> found;
  for (const Story& story : Grouper(cells, classes, n_groups.value_or(x.size())).populations())
    found.push_back(described(story, all, cells.landmarks, description.atlas->space.live()));
  return found;
}

}  // namespace smm
