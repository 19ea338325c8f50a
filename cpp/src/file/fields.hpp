// Values to and from archive entries. Each saved type lists its fields once, in a function that
// takes either a `Writer` or a `Reader`.
#pragma once

#include <cmath>
#include <optional>
#include <type_traits>

#include <supportmeasure/archive.hpp>
#include <supportmeasure/measures.hpp>

#include "base/util.hpp"
#include "measures/moments.hpp"

namespace smm {

template <class IO, class C>
void component_fields(const IO& io, C& c) {
  io("n_features", c.n_features);
  io("offsets", c.offsets);
  io("means", c.means);
  io("float_means", c.float_means);
  io("atoms", c.atoms);
  io("weights", c.weights);
  io("covariance", c.covariance, Covariance::full);
  io("covariances", c.covariances);
  io("pool", c.pool, Pool::sum);
}

class Writer {
 public:
  explicit Writer(Archive& archive, std::string prefix = "")
      : archive_(archive), prefix_(std::move(prefix)) {}
  Writer in(const std::string& list, Index k) const { return in(list + "." + std::to_string(k)); }
  Writer in(const std::string& name) const { return Writer(archive_, prefix_ + name + "."); }

  template <class T>
  void operator()(const std::string& name, const T& value, const T& /*largest*/) const {
    put(name, Indices{static_cast<Index>(value)});
  }
  template <class T, class = std::enable_if_t<std::is_integral_v<T>>>
  void operator()(const std::string& name, T value) const {
    put(name, Indices{static_cast<Index>(value)});
  }
  void operator()(const std::string& name, double value) const { put(name, Array<double>{value}); }
  void operator()(const std::string& name, const std::optional<double>& value) const {
    (*this)(name, value.value_or(0));
  }
  template <class A>
  void operator()(const std::string& name, const std::vector<double, A>& values) const {
    put(name, Array<double>(values.begin(), values.end()));
  }
  void operator()(const std::string& name, const Array<float>& values) const {
    if (!values.empty()) put(name, values);
  }
  void operator()(const std::string& name, const Indices& values) const { put(name, values); }
  void operator()(const std::string& name, const std::string& value) const { put(name, value); }
  void operator()(const std::string& name, const std::vector<std::string>& values) const {
    Indices lengths;
    std::string joined;
    for (const std::string& value : values) {
      lengths.push_back(length(value));
      joined += value;
    }
    put(name, std::move(joined));
    put(name + ".lengths", std::move(lengths));
  }
  void operator()(const std::string& name, const Matrix& matrix) const {
    put(name, matrix.values);
    put(name + ".shape", Indices{matrix.rows, matrix.cols});
  }
  void operator()(const std::string& name, const Measures& measures) const {
    const Components components = measures.compact();
    component_fields(in(name), components);
  }
  void operator()(const std::string& prefix, const Scaling& scaling) const {
    (*this)(prefix + "centre", scaling.centre);
    (*this)(prefix + "inverse_scale", scaling.inverse_scale);
  }

 private:
  void put(const std::string& name, Archive::Entry entry) const {
    archive_.entries[prefix_ + name] = std::move(entry);
  }

  Archive& archive_;
  std::string prefix_;
};

class Reader {
 public:
  explicit Reader(const Archive& archive, std::string prefix = "")
      : archive_(archive), prefix_(std::move(prefix)) {}
  Reader in(const std::string& list, Index k) const { return in(list + "." + std::to_string(k)); }
  Reader in(const std::string& name) const { return Reader(archive_, prefix_ + name + "."); }
  bool has(const std::string& name) const { return archive_.entries.count(prefix_ + name) > 0; }

  void check(bool condition, const std::string& name) const {
    require(condition, "the model file is damaged: '", prefix_, name,
            "' is missing or inconsistent; save the model again");
  }
  bool has_type(const std::string& type) const { return get<std::string>("type") == type; }
  void expect_type(const std::string& wanted) const {
    require(has_type(wanted), "the file holds no ", wanted, "; load it as the class that saved it");
  }

  template <class T>
  void operator()(const std::string& name, T& value, const T& largest) const {
    const Index number = one<Indices>(name);
    check(number >= 0 && number <= static_cast<Index>(largest), name);
    value = static_cast<T>(number);
  }
  template <class T, class = std::enable_if_t<std::is_integral_v<T>>>
  void operator()(const std::string& name, T& value) const {
    (*this)(name, value, std::numeric_limits<T>::max());
  }
  void operator()(const std::string& name, double& value) const {
    value = one<Array<double>>(name);
    check(!std::isnan(value), name);
  }
  void operator()(const std::string& name, std::optional<double>& value) const {
    (*this)(name, value.emplace());
  }
  template <class A>
  void operator()(const std::string& name, std::vector<double, A>& values) const {
    const auto& stored = get<Array<double>>(name);
    check(std::all_of(stored.begin(), stored.end(), [](double v) { return std::isfinite(v); }),
          name);
    values.assign(stored.begin(), stored.end());
  }
  void operator()(const std::string& name, Array<float>& values) const {
    if (has(name)) values = get<Array<float>>(name);
  }
  void operator()(const std::string& name, Indices& values) const { values = get<Indices>(name); }
  void operator()(const std::string& name, std::vector<std::string>& values) const {
    std::string_view rest = get<std::string>(name);
    for (const Index size : get<Indices>(name + ".lengths")) {
      check(size >= 0 && size <= length(rest), name);
      values.emplace_back(rest.substr(0, size));
      rest.remove_prefix(size);
    }
  }
  void operator()(const std::string& name, Matrix& matrix) const {
    const auto& shape = get<Indices>(name + ".shape");
    (*this)(name, matrix.values);
    check(shape.size() == 2 && shape[0] >= 0 && shape[1] >= 0 &&
              static_cast<double>(shape[0]) * static_cast<double>(shape[1]) ==
                  static_cast<double>(matrix.values.size()),
          name);
    matrix.rows = shape[0];
    matrix.cols = shape[1];
  }
  void operator()(const std::string& name, Measures& measures) const {
    Components components;
    component_fields(in(name), components);
    measures = Measures(std::move(components));
  }
  void operator()(const std::string& name, std::string& value) const {
    value = get<std::string>(name);
  }
  void operator()(const std::string& prefix, Scaling& scaling) const {
    (*this)(prefix + "centre", scaling.centre);
    (*this)(prefix + "inverse_scale", scaling.inverse_scale);
    check(scaling.size() > 0 && scaling.size() == length(scaling.inverse_scale), prefix + "centre");
  }

 private:
  template <class T>
  const T& get(const std::string& name) const {
    const auto found = archive_.entries.find(prefix_ + name);
    check(found != archive_.entries.end() && std::holds_alternative<T>(found->second), name);
    return std::get<T>(found->second);
  }
  template <class T>
  typename T::value_type one(const std::string& name) const {
    check(get<T>(name).size() == 1, name);
    return get<T>(name).front();
  }

  const Archive& archive_;
  std::string prefix_;
};

}  // namespace smm
