// A template's own headers: an edit of any is noticed, however it is included, and no output replaces one.
#include "tests/template/templates.hpp"
#include "tuner/template/template_file.hpp"

namespace gemmtune::test {
namespace {

class TemplateHeaders : public WithTemplates {
 protected:
  void write_template(const std::string& opening) const {
    write_file(folder_ / "k.cu", opening + R"(
      __global__ void k(const short* A, const short* B, short* C, int M, int N, int K) { C[0] = VALUE; })");
  }

  [[nodiscard]] Ran emit(const std::string& more = "") const {
    return gemmtune("inspect --template k.cu --arch sm_86 --block 32 --grid 1 --emit ptx " + more);
  }
};

TEST_F(TemplateHeaders, AreFoundHoweverTheyAreNamed) {
  std::filesystem::create_directory(folder_ / "sub");
  write_file(folder_ / "names.h", "#define CFG \"sub/cfg_2.h\"\n");
  write_file(folder_ / "bare", "#include \"sub/cfg_2.h\"\n");
  write_file(folder_ / "sub/cfg_2", {"\177ELF\0", 5});
  write_file(folder_ / "linked.h", "#include \"cfg_2.h\"\n");
  std::filesystem::create_symlink("../linked.h", folder_ / "sub/link.h");
  const auto hash = [this] { return TemplateFile(folder_ / "k.cu", {}).hash(); };
  for (const char* opening : {
           "#define CFG \"sub/cfg_2.h\"\n#include CFG",
           "#define CFG <sub/cfg_2.h>\n#define ALIAS CFG\n#include ALIAS",
           "#include \"names.h\"\n#include CFG",
           "#if X\n#define CFG \"names.h\"\n#else\n#define CFG \"sub/cfg_2.h\"\n#endif\n#include CFG",
           "#define TEXT(x) #x\n#define NAME(n) TEXT(sub/cfg_##n.h)\n#include NAME(2)",
           "#if __has_include(\"sub/cfg_2.h\")\n#endif",
           "#define NAME(x) <sub/x.h>\n#include NAME(cfg_2)",
           "#include <sub//cfg_2.h>",
           "#define TEXT(x) #x\n#include TEXT(bare)",
           "#include_next <sub/cfg_2.h>",
           "#include \"sub/link.h\"",
       }) {
    write_template(opening);
    write_file(folder_ / "sub/cfg_2.h", "#define VALUE 1\n");
    const std::string before = hash();
    write_file(folder_ / "sub/other.h", opening);
    EXPECT_EQ(hash(), before) << opening;
    write_file(folder_ / "sub/cfg_2.h", "#define VALUE 2\n");
    EXPECT_NE(hash(), before) << opening;
  }
}

TEST_F(TemplateHeaders, OneThatIsSuppliedOrEditedIsCompiledAnew) {
  write_template("#define CFG \"cfg.h\"\n#include CFG\n#include \"empty.h\"");
  for (const char* missing : {"cfg.h", "empty.h"}) {
    EXPECT_THAT(emit().err, HasSubstr(missing));
    write_file(folder_ / missing, missing[0] == 'c' ? "#define VALUE 12345\n" : "");
  }
  EXPECT_THAT(emit().out, HasSubstr("12345"));
  write_file(folder_ / "cfg.h", "#define VALUE 23456\n");
  EXPECT_THAT(emit().out, HasSubstr("23456"));
}

TEST_F(TemplateHeaders, OneThatAWordFromSetWouldNameIsRefused) {
  write_file(folder_ / "fast.h", "#define VALUE 1\n");
  write_template("#define TEXT(x) #x\n#define NAME(n) TEXT(n.h)\n#include NAME(KIND)");
  EXPECT_THAT(emit("--set KIND=fast").err, HasSubstr("part of a header's name"));
}

TEST_F(TemplateHeaders, NoOutputReplacesOne) {
  write_template("#include \"cfg.h\"");
  write_file(folder_ / "cfg.h", "#define VALUE 1\n");
  EXPECT_THAT(emit("-o cfg.h").err, HasSubstr("cfg.h is a header of the template"));
  EXPECT_EQ(read_file(folder_ / "cfg.h"), "#define VALUE 1\n");
}

}  // namespace
}  // namespace gemmtune::test
