// cuBLASLt logs, amid whatever else a program prints.
#include "tests/workload/outcome.hpp"
#include "tuner/workload/line_reader.hpp"

namespace gemmtune {
namespace {

using namespace std::string_literals;
using test::outcome;
using test::read;
using test::refused;
using test::trace;
using testing::HasSubstr;

/// 12x640x80:nt, as torch.nn.Linear calls it.
std::string linear(std::string_view type = "R_16F") {
  return trace("rows=80 cols=640 ld=80", "rows=80 cols=12 ld=80", "rows=640 cols=12 ld=640", "transa=OP_T", type);
}

std::string with(std::string text, std::string_view before, std::string_view after) {
  return text.replace(text.find(before), before.size(), after);
}

TEST(CublasLtLog, CountsTracesOfGemmsAlone) {
  EXPECT_EQ(outcome(with(linear(), "Trace", "Api") + linear() + with(linear(), "HSHMatmul", "Matmul") +
                    with(linear(), "HSHMatmul", "MatrixTransform")),
            "12x640x80:nt *2");
}

TEST(CublasLtLog, KeepsPaddingAlignmentAndFp16Sums) {
  EXPECT_EQ(outcome(trace("rows=6 cols=2 ld=7", "rows=4 cols=2 ld=8", "rows=6 cols=4 ld=9", "transb=OP_T")),
            "4x6x2:tn lda=8 ldb=7 ldc=9");
  EXPECT_EQ(outcome(with(linear(), "B=0X7A00", "B=0X7A02")), "12x640x80:nt unaligned");
  EXPECT_EQ(outcome(with(linear(), "COMPUTE_32F", "COMPUTE_16F")), "12x640x80:nt accumulate=f16");
}

TEST(CublasLtLog, EachMatrixHasItsOwnOrder) {
  const char* a = "rows=6 cols=2 ld=2 order=ORDER_ROW";
  const char* d = "rows=6 cols=4 ld=4 order=ORDER_ROW";
  EXPECT_EQ(outcome(trace(a, "rows=2 cols=4 ld=4 order=ORDER_ROW", d)), "6x4x2:nn");
  EXPECT_EQ(outcome(trace(a, "rows=2 cols=4 ld=2", d)), "6x4x2:nt");
  EXPECT_EQ(outcome(trace(a, "rows=2 cols=4 ld=2", "rows=6 cols=4 ld=6")), "4x6x2:nt");
}

TEST(CublasLtLog, IgnoresTheProgramsOwnOutput) {
  for (const std::string& noise : {
           "loading \"model\n"s,
           "\xFF\xFE\0\x1b[2K\n"s,
           " 10%|#  |\r 50%|## |\r"s,
           "[rank0]: "s,
           "M,N,K,ms\n1,2,3,0.5\n"s,
           "GemmTunableOp_Half_NN,nn_1_1_1\n"s,
           std::string(5000, '\n'),
           std::string(1 << 20, 'x'),
       }) {
    EXPECT_EQ(outcome(concat(noise, linear(), noise, linear(), noise)), "12x640x80:nt *2") << quote(noise);
  }
}

TEST(CublasLtLog, CountsWhatItSkipsByTheLineThatAnEditorShows) {
  const std::string log = "start\n1%\r2%\r" + linear("R_8I") + linear() +
                          with(linear(), "ld=640] c", "ld=640 batchCount=3] c") +
                          with(linear(), "ld=80", "ld=80 order=ORDER_COL32") + with(linear(), "cols=12", "cols=13") +
                          with(linear(), "ld=80", "ld=3000000000");
  EXPECT_THAT(read(log).notice, HasSubstr("4 of 6 entries: 1 of type 'R_8I' (line 2), 1 in a tiled "
                                          "order (line 5), 1 cut short or garbled (line 6), 1 too large (line 7)"));
  EXPECT_EQ(outcome(log, {.any_type = true}), "12x640x80:nt *2 | 12x640x80:nt batch=3");
}

TEST(CublasLtLog, SaysSoIfItPassesOverATable) {
  EXPECT_THAT(read("hello\nm,n,k\n1,2,3\n" + linear()).notice, HasSubstr("the rows from line 2 are taken for"));
}

TEST(CublasLtLog, SaysSoIfAListOfShapesFollows) {
  for (const char* list : {"m,n,k\n1,2,3\n", "GemmTunableOp_Half_NN,nn_1_1_1\n"}) {
    EXPECT_THAT(test::told(linear() + "m = 1 n = 2 k = 3\n" + list),
                test::noticed("12x640x80:nt", "the program's own output (line 3)"));
  }
}

TEST(CublasLtLog, IsWhatTheLogOfCublasItselfAsksFor) {
  EXPECT_THAT(
      outcome("start\nI! cuBLAS (v13.0) function cublasStatus_t cublasHgemm(...) called:\ni!  m: type=int; val=8\n"),
      testing::AllOf(HasSubstr("CUBLAS_LOGINFO_DBG"), HasSubstr("CUBLASLT_LOG_LEVEL=2")));
}

TEST(CublasLtLog, KeepsAnFp32Result) {
  EXPECT_EQ(outcome(with(linear(), "Ddesc=[type=R_16F", "Ddesc=[type=R_32F")), "12x640x80:nt out=f32");
}

// The matrices are square, so that a lost `transa` would still make a valid problem.
TEST(CublasLtLog, ATraceCutAnywhereIsReadRightOrCounted) {
  const std::string whole = trace("rows=8 cols=8 ld=80", "rows=8 cols=8 ld=8", "rows=8 cols=8 ld=8", "transa=OP_T");
  for (std::size_t length = whole.find("HSH"); length < whole.size(); ++length) {
    for (const std::string& log : {whole + whole.substr(0, length), whole.substr(0, length) + whole}) {
      const Reading reading = read(log);
      ASSERT_EQ(reading.workload.size(), 1U) << log;
      EXPECT_EQ(reading.workload[0].count, reading.notice.empty() ? 2 : 1) << log;
    }
  }
}

TEST(CublasLtLog, WithoutTracesSaysHowToGetThem) {
  EXPECT_THAT(outcome(with(linear(), "Trace", "Api")), HasSubstr("CUBLASLT_LOG_LEVEL=2"));
}

TEST(CublasLtLog, LimitsTheLengthOfALine) {
  const std::string longest = linear() + std::string(LineReader::kLongestLine, 'x');
  EXPECT_EQ(outcome(longest), "12x640x80:nt");
  EXPECT_THAT(outcome(longest + "x"), refused(2, "longer than 16 MiB"));
}

}  // namespace
}  // namespace gemmtune
