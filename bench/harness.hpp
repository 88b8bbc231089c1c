#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "spec/value.hpp"

// What the benchmark programs have in common.
namespace allot {

using Words = std::vector<std::string>;

// The folder that ALLOT_DATA names. Throws InputError unless it holds the data set `needed`.
std::string data_folder(const std::string& needed);

// The rows of a CSV file, with every cell as text.
std::vector<Value> rows_of(const std::string& path);
// Both throw InputError if the row lacks the column.
const Value& cell_of(const Value& row, const char* column);
double number_in(const Value& row, const char* column);

// The word at `index` as a number within bounds. `name` is for the error message.
std::int64_t number_at(const Words& words, std::size_t index, const char* name, std::int64_t least,
                       std::int64_t most);

// The word at `index`, which must be one of `known`; all of those if there is no such word.
Words chosen_at(const Words& words, std::size_t index, const Words& known);

inline const char* verdict(bool met) { return met ? "met" : "MISSED"; }

// By nearest rank; zero if there are no values.
double percentile(std::vector<double> values, int percent);

class Stopwatch {
 public:
  // Seconds by the wall clock since the last lap, or since it was made.
  double lap();

 private:
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
};

template <class Work>
double seconds_for(Work work) {
  Stopwatch watch;
  work();
  return watch.lap();
}

// The body of `main`: exits 2, with the message, if `run` throws.
int run_benchmark(int argc, char** argv, void (*run)(const Words&));

}  // namespace allot
