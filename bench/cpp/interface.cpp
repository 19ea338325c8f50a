// Times the C++ interface on bags of equal size, and prints the seconds and the decisions as JSON.
// Usage: interface FILE BAGS SIZE FEATURES, where FILE holds the points as raw doubles and the
// labels alternate.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <string>
#include <vector>

#include <supportmeasure/supportmeasure.hpp>

namespace {

// The shortest time of six or more calls.
template <class Call>
double best_seconds(Call call) {
  using Clock = std::chrono::steady_clock;
  double best = 1e300;
  double total = 0;
  for (int runs = 0; runs < 6 || total < 0.25; ++runs) {
    const auto start = Clock::now();
    call();
    const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
    best = std::min(best, seconds);
    total += seconds;
  }
  return best;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  const smm::Index n = std::stol(argv[2]);
  const smm::Index size = std::stol(argv[3]);
  smm::Matrix points(n * size, std::stol(argv[4]));
  std::ifstream file(argv[1], std::ios::binary);
  const auto bytes = static_cast<std::streamsize>(points.values.size() * sizeof(double));
  if (!file.read(reinterpret_cast<char*>(points.values.data()), bytes)) return 1;

  std::vector<smm::MatrixView> samples;
  std::vector<double> labels;
  for (smm::Index i = 0; i < n; ++i) {
    samples.push_back({points.row(i * size), size, points.cols});
    labels.push_back(static_cast<double>(i % 2));
  }
  const std::vector<smm::MatrixView> first(1, samples[0]);
  const smm::Model model = smm::train(smm::bags(samples), labels);
  const smm::Matrix decisions = model.decision_function(smm::bags(samples));

  std::printf(R"({"fit": %.9f, "predict": %.9f, "decisions": [)",
              best_seconds([&] { smm::train(smm::bags(samples), labels); }),
              best_seconds([&] { model.predict(smm::bags(first)); }));
  for (smm::Index i = 0; i < n; ++i) std::printf("%s%.17g", i > 0 ? ", " : "", decisions(i, 0));
  std::printf("]}\n");
}
