#include "slurm/columns.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include "spec/text.hpp"
#include "spec/value.hpp"

namespace allot::slurm {

std::string format_line(const std::string& format, const Fields& fields) {
  static const RE2 mark(R"(([^%]*)%(\.?)(\d{0,3})(.))");
  std::string line;
  re2::StringPiece rest(format);
  for (std::string before, right, digits, letter;
       RE2::Consume(&rest, mark, &before, &right, &digits, &letter);) {
    const auto field = fields.find(letter[0]);
    if (field == fields.end()) {
      std::string known;
      for (const auto& [one, text] : fields) known += one;
      throw InputError(
          fmt::format("%{} is not a field that allot has; those are {}", printable(letter), known));
    }
    const std::string text = printable(field->second);
    const int width = digits.empty() ? 0 : std::stoi(digits);
    line += before;
    if (width == 0) {
      line += text;
    } else {
      line +=
          fmt::format(fmt::runtime(right.empty() ? "{0:<{1}.{1}}" : "{0:>{1}.{1}}"), text, width);
    }
  }
  return line + rest.as_string();
}

}  // namespace allot::slurm
