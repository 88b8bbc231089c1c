#pragma once

#include <map>
#include <string>

namespace allot::slurm {

// By its letter in a format, the text of each field.
using Fields = std::map<char, std::string>;

// One line by a format such as "%.18i %9P %j": a width pads and cuts, and a point aligns right.
// Throws InputError for a letter that is not among the fields.
std::string format_line(const std::string& format, const Fields& fields);

}  // namespace allot::slurm
