#pragma once

#include <map>
#include <string>
#include <vector>

#include "spec/value.hpp"

namespace allot::slurm {

// An option of one of Slurm's commands, and what becomes of it here.
struct Option {
  enum class Takes { nothing, value, maybe };
  enum class Fate { honoured, noted, refused };

  const char* name;
  char letter = 0;
  Takes takes = Takes::value;
  Fate fate = Fate::honoured;
  const char* remark = "";  // why it has no effect, or is refused
};

// Those that were given. The last of a name counts, and each remembers where it was written.
class Options {
 public:
  // Reads options up to the first word that is none, and returns the words from there on. Throws
  // InputError for an option that is unknown or refused.
  std::vector<std::string> read(const std::vector<Option>& known, std::vector<std::string> words,
                                const Origin& origin = {});
  // The same, with operands anywhere among the options.
  std::vector<std::string> read_all(const std::vector<Option>& known,
                                    std::vector<std::string> words);

  const Value* find(const std::string& name) const;
  bool has(const std::string& name) const { return given_.contains(name); }
  bool empty() const { return given_.empty() && ignored_.empty(); }
  std::string text(const std::string& name, const std::string& otherwise = "") const;
  // A whole number of at least `least`.
  std::int64_t count(const std::string& name, std::int64_t otherwise, std::int64_t least = 1) const;
  // A sentence for each that has no effect.
  std::vector<std::string> notes() const;

 private:
  void take(const Option& option, const char* value, const Origin& origin);

  std::map<std::string, Value> given_;
  std::map<std::string, std::string> ignored_;
};

// option_tables.cpp
const std::vector<Option>& sbatch_options();
const std::vector<Option>& srun_options();

}  // namespace allot::slurm
