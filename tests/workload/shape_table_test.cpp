// Tables of shapes, as people and spreadsheets save them.
#include <gmock/gmock.h>

#include <cstdio>
#include <string>
#include <string_view>

#include "support/error.hpp"
#include "support/text.hpp"
#include "tests/scratch_folder.hpp"
#include "tests/workload/outcome.hpp"

namespace gemmtune {
namespace {

using namespace std::string_view_literals;
using test::outcome;
using test::refused;
using testing::HasSubstr;

Workload entries_of(std::string_view table) { return test::read(table).workload; }

TEST(ShapeTable, ReadsEveryColumn) {
  EXPECT_THAT(entries_of("name,class,m,n,k,layout,lda,ldb,ldc,alignment,accumulate,count\n"
                         "qkv,decode,1,2,3,NT,4,5,6,2,f16,7\n"),
              testing::ElementsAre(testing::FieldsAre(Problem{1, 2, 3, Layout::nt, Accumulate::f16, 4, 5, 6, false},
                                                      "qkv", "decode", 7, 0)));
}

TEST(ShapeTable, TakesARangeOfMAlone) {
  EXPECT_EQ(outcome("m,n,k\n1..64,2,3\n1 .. 64,2,3\n64..64,2,3\n"), "1..64x2x3:nn *2 | 64x2x3:nn");
  EXPECT_THAT(outcome("m,n,k\n64..1,2,3\n"), refused(2, "write 1..64"));
  EXPECT_THAT(outcome("m,n,k\n0..64,2,3\n"), refused(2, "in column m"));
  EXPECT_THAT(outcome("m,n,k\n1,2..64,3\n"), refused(2, "only M"));
}

TEST(ShapeTable, BlankCellsAndMissingColumnsTakeTheDefaults) {
  const ReadOptions defaults = {{parse_layout("tn"), Accumulate::f16}};
  EXPECT_EQ(outcome("m,n,k\n1,2,3\n", defaults), "1x2x3:tn accumulate=f16");
  EXPECT_EQ(outcome("m,n,k,layout,accumulate,lda,alignment,count\n1,2,3,,,,,\n1,2,3,nn,f32,,,\n", defaults),
            "1x2x3:tn accumulate=f16 | 1x2x3:nn");
}

TEST(ShapeTable, UntidyTablesReadLikeTheCleanOne) {
  for (const std::string_view table : {
           "m,n,k\n1,2,3\n4,5,6\n",
           "m,n,k\n1,2,3\n4,5,6",
           "m,n,k\r\n1,2,3\r\n4,5,6\r\n",
           "m,n,k\r1,2,3\r4,5,6\r",
           "\uFEFF\"m\",\"n\",\"k\"\n\"1\",\"2\",\"3\"\n4,5,6\n",
           "sep=;\nm;n;k;note\n1;2;3;a, b\n4;5;6;\n",
           "note\tm\tn\tk\n\t1\t2\t3\n\"a\"\t4\t5\t6\n",
           "K,bias,M,bias,N\n3,no,1,no,2\n6,no,4,no,5\n",
           " m , n , k \n 1, \" 2 \" ,\t3\n4,5,6  \n",
           "\nm,n,k\n\n1,2,3\n,,\n  \n4,5,6\n\n",
           "m,n,k,,\n1,2,3\n4,5,6,,,\n",
           "# was: name, k, n, m\nm,n,k\n1,2,3\n  # 5\" wide\n#7,8,9\n\"# a, b\",,\n4,5,6\n",
           "\"Shapes; second draft\nby layer,,\nm,n,k\n1,2,3\n4,5,6\n",
           "#,m,n,k\n1,1,2,3\n2,4,5,6\n",
           "m,n,k\n1,2,3\n\uFEFFk,n,m\n6,5,4\n",
           "m,n,k,note\n1,2,3,\"two\n\n# \"\"lines\"\"\"\n4,5,6,\n",
       }) {
    EXPECT_EQ(outcome(table), "1x2x3:nn | 4x5x6:nn") << table;
  }
}

TEST(ShapeTable, ReadsNumbersAsSpreadsheetsShowThem) {
  for (const std::string_view size :
       {"4000", "4000.0", "4000.000", "4,000", "4,000.00", "4.000,00", "4000,0", "4 000", "4\u00a0000", "4'000"}) {
    EXPECT_EQ(outcome(concat("m,n,k\n1,2,\"", size, "\"\n")), "1x2x4000:nn") << size;
  }
  EXPECT_EQ(outcome("m;n;k\n1.048.576;2,0;1,048,576\n"), "1048576x2x1048576:nn");
}

TEST(ShapeTable, RefusesNumbersThatCouldBeTwo) {
  EXPECT_THAT(outcome("m,n,k\n1,4.096,3\n"), refused(2, "column n, '4.096' could be a fraction or 4096"));
  EXPECT_THAT(outcome("m,n,k\n512.000,2,3\n"), refused(2, "could be a fraction or 512000"));
  EXPECT_THAT(outcome("m;n;k\n1;2;4,000\n"), refused(2, "could be a fraction or 4000"));
}

TEST(ShapeTable, RefusesWhatIsNoSize) {
  for (const std::string_view size :
       {"0", "-4", "2.5", "40,96", "0,512", "4k", "1.28E+05", "nan", ".0", "2000000001", "99999999999999999999"}) {
    EXPECT_THAT(outcome(concat("m,n,k\n1,2,\"", size, "\"\n")), refused(2, concat("column k, ", quote(size))));
  }
  EXPECT_THAT(outcome("m,n,k\n1,,3\n"), refused(2, "column n is blank"));
}

TEST(ShapeTable, RefusesProblemsThatCannotBeTuned) {
  EXPECT_THAT(outcome("m,n,k,lda\n8,8,64,63\n"), refused(2, "lda is 63"));
  EXPECT_THAT(outcome("m,n,k,alignment\n8,8,8,4\n"), refused(2, "16 or 2"));
  EXPECT_THAT(outcome("m,n,k,alignment\n8,8,8,4294967312\n"), refused(2, "column alignment"));
  EXPECT_THAT(outcome("m,n,k,layout\n8,8,8,row\n"), refused(2, "unknown layout 'row'"));
  EXPECT_THAT(outcome("m,n,k,accumulate\n8,8,8,bf16\n"), refused(2, "f32 or f16"));
  EXPECT_THAT(outcome("m,n,k,count\n8,8,8,0\n"), refused(2, "column count"));
}

TEST(ShapeTable, RefusesRowsThatDoNotFitTheHeader) {
  EXPECT_THAT(outcome("m,n,k,M\n1,2,3,4\n"), refused(1, "two columns are named m"));
  EXPECT_THAT(outcome("m,n,k,count\n1,2,3\n"), refused(2, "3 of the header's 4 cells"));
  EXPECT_THAT(outcome("m,n,k\n4,096,2,3\n"), refused(2, "4 cells, but the header has 3"));
}

TEST(ShapeTable, ARowOfTotalsIsNoShape) {
  EXPECT_THAT(outcome("name,m,n,k\na,1,2,3\nb,4,5,6\nTotal,5,7,9\n"), refused(4, "row of totals"));
}

TEST(ShapeTable, ABrokenFormulaIsNoComment) {
  EXPECT_THAT(outcome("m,n,k\n#REF!,2,3\n4,5,6\n"), refused(2, "column m, '#REF!'"));
  EXPECT_EQ(outcome("name,m,n,k\n#N/A,1,2,3\n"), "1x2x3:nn");
}

TEST(ShapeTable, AnOpenQuoteSwallowsNoRows) {
  EXPECT_THAT(outcome("m,n,k,name\n1,2,3,\"a\n4,5,6,b\n"), refused(2, "closing quote"));
  EXPECT_THAT(outcome("m,n,k,name\n1,2,3,\"a\n4,5,6,\"b\"\n"), refused(2, "quote is out of place"));
}

TEST(ShapeTable, CountsLinesAsAnEditorDoes) {
  EXPECT_THAT(outcome("title\r\nm,n,k,name\r\n\r\n# note\r\n1,2,3,\"a\r\nb\"\r\nx,2,3,\r\n"), refused(7, "'x'"));
}

TEST(ShapeTable, RefusesFilesThatHoldNoTable) {
  EXPECT_THAT(outcome("\xFF\xFEm\0,\0n\0,\0k\0"sv), refused(1, "save it as CSV in UTF-8"));
  EXPECT_THAT(outcome("PK\3\4\24\0\6\0"sv), refused(1, "save it as CSV in UTF-8"));
  for (const std::string_view table : {"", "1,2,3\n", "m,n\n1,2\n"}) {
    EXPECT_THAT(outcome(table), HasSubstr("shapes.csv': no header names the columns m, n and k"));
  }
  EXPECT_THAT(outcome("m,n,k\n,,\n"), HasSubstr("shapes.csv': there are no rows"));
}

TEST(ShapeTable, RefusesPathsThatAreNoFile) {
  const test::ScratchFolder folder;
  EXPECT_THAT([&] { read_shapes(folder.path(), {}); },
              testing::ThrowsMessage<InputError>(HasSubstr("this is a directory")));
  EXPECT_THAT([&] { read_shapes(folder / "absent.csv", {}); },
              testing::ThrowsMessage<InputError>(HasSubstr("absent.csv': can't open it")));
}

TEST(ShapeTable, NamesStayTextButLoseControlCharacters) {
  const Workload workload = entries_of("name,class,m,n,k\n007,1e3,1,1,1\n\"#größe\x1b[2J\u009b\n\",\"a\tb\",2,2,2\n");
  ASSERT_EQ(workload.size(), 2U);
  EXPECT_EQ(workload[0].name, "007");
  EXPECT_EQ(workload[0].group, "1e3");
  EXPECT_EQ(workload[1].name, "#größe[2J");
  EXPECT_EQ(workload[1].group, "ab");
}

TEST(ShapeTable, LimitsDifferentShapesButNotRepeats) {
  std::string table = "m,n,k\n";
  for (int m = 1; m <= 100'000; ++m) table += concat(m, ",1,1\n");
  const Workload workload = entries_of(table + "1,1,1\n");
  ASSERT_EQ(workload.size(), 100'000U);
  EXPECT_EQ(workload.front().count, 2);
  EXPECT_THAT(outcome(table + "1,2,3\n"), refused(100'002, "more than 100000 different shapes"));
}

TEST(ShapeTable, LimitsTheLengthOfRowsAndOfTheTitle) {
  const std::string longest = "m,n,k,note\n1,2,3," + std::string(65'536 - 6, 'x');
  EXPECT_EQ(outcome(longest), "1x2x3:nn");
  EXPECT_THAT(outcome(longest + "x"), refused(2, "longer than 64 KiB"));
  EXPECT_THAT(outcome("m,n,k,note\n1,2,3,\"" + std::string(65'536, '\n') + "\""), refused(2, "within 64 KiB"));
  EXPECT_EQ(outcome(std::string(999, '\n') + "m,n,k\n1,2,3"), "1x2x3:nn");
  EXPECT_THAT(outcome(std::string(1000, '\n') + "m,n,k\n1,2,3"), HasSubstr("first 1000 lines"));
}

TEST(ShapeTable, ADashIsStandardInput) {
  const test::ScratchFolder folder;
  test::write_file(folder / "piped", "m,n,k\n1,2,3\n");
  ASSERT_NE(std::freopen((folder / "piped").c_str(), "r", stdin), nullptr);
  EXPECT_EQ(read_shapes("-", {}).workload.at(0).problem, parse_shape("1x2x3"));
}

TEST(ShapeTable, ReadsTheBenchmarkSuite) { EXPECT_EQ(read_shapes(GEMMTUNE_SUITE, {}).workload.size(), 36U); }

}  // namespace
}  // namespace gemmtune
