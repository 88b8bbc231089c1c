#include "spec/marks.hpp"

#include <gtest/gtest.h>

namespace allot {
namespace {

const Params sweep{{"rate", "Batch_Size"}, {{"0.1", "3 2"}}};

TEST(Marks, OnlyThoseOfColumnsAndTheIndexAreFilled) {
  const Marks marks(&sweep);
  EXPECT_EQ(Pattern("}{{RATE}} ${rate} {id} {batch size}{index}{", marks).filled(0),
            "}{0.1} ${rate} {id} 3 20{");
}

TEST(Marks, AShellGetsAVariableInWhateverQuotesAreOpen) {
  const Marks marks(&sweep);
  EXPECT_EQ(Pattern(R"({batch-size} "{batch-size}" \' '{batch-size}')", marks).filled(0, true),
            R"("${Batch_Size}" "${Batch_Size}" \' ''"${Batch_Size}"'')");
}

}  // namespace
}  // namespace allot
