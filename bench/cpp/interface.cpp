// Times the C++ interface on bags of equal size, and prints the seconds and the results as JSON.
// Usage: interface FOLDER BAGS SIZE FEATURES, where FOLDER/bags.bin holds the points as raw doubles
// and the labels alternate.

#include <cstdio>
#include <fstream>
#include <string>
#include <vector>

#include <supportmeasure/supportmeasure.hpp>

#include "stopwatch.hpp"

namespace {

template <class Call>
void print_seconds(const char* name, Call call) {
  std::printf(R"("%s": %.9f, )", name, best_seconds(0.25, call));
}

void print_numbers(const char* name, const double* values, smm::Index count) {
  std::printf(R"("%s": [)", name);
  for (smm::Index i = 0; i < count; ++i) std::printf("%s%.17g", i > 0 ? ", " : "", values[i]);
  std::printf("]");
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  const std::string folder = argv[1];
  const smm::Index n = std::stol(argv[2]);
  const smm::Index size = std::stol(argv[3]);
  smm::Matrix points(n * size, std::stol(argv[4]));
  std::ifstream file(folder + "/bags.bin", std::ios::binary);
  const auto bytes = static_cast<std::streamsize>(points.values.size() * sizeof(double));
  if (!file.read(reinterpret_cast<char*>(points.values.data()), bytes)) return 1;

  std::vector<smm::MatrixView> samples;
  std::vector<double> labels;
  for (smm::Index i = 0; i < n; ++i) {
    samples.push_back({points.row(i * size), size, points.cols});
    labels.push_back(static_cast<double>(i % 2));
  }
  const std::string path = folder + "/cpp.smm";
  smm::train(smm::bags(samples), labels).save(path);
  const smm::Model model = smm::Model::load(path);

  std::printf("{");
  print_seconds("gram", [&] { smm::gram(smm::bags(samples)); });
  print_seconds("fit", [&] { smm::train(smm::bags(samples), labels); });
  print_seconds("load", [&] { smm::Model::load(path); });
  print_seconds("predict", [&] { model.predict(smm::bags(samples)); });
  print_seconds("predict-one", [&] { model.predict(smm::bags({samples[0]})); });
  print_numbers("entries", smm::gram(smm::bags(samples)).row(0), n);
  std::printf(", ");
  print_numbers("decisions", model.decision_function(smm::bags(samples)).values.data(), n);
  std::printf("}\n");
}
