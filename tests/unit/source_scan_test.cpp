#include "compile/dependency_lists.hpp"
#include "compile/parameter_passing.hpp"
#include "support/printable.hpp"

#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

TEST(SourceText, FindsIncludesAndNamesOutsideComments) {
  const std::string text = R"--(
    #  include /* why */ "a b.h"  // COMMENTED
    #include_next <sys/c.h>
    /* #include "no.h" */
    #if __has_include(<d.h>)
    const char* url = "http://x"; f(AFTER_STRING, 1'000, '"', AFTER_QUOTE);
    auto raw = R"x(" /*)x" + AFTER_RAW;
    #include HEADER
  )--";
  Strings names;
  for (const Include& include : includes_in(text)) names.push_back(include.name);
  EXPECT_THAT(names, ElementsAre("a b.h", "sys/c.h", "d.h", ""));
  for (const char* name : {"AFTER_STRING", "AFTER_QUOTE", "AFTER_RAW"})
    EXPECT_TRUE(use_of(name, text).reads) << name;
  EXPECT_FALSE(use_of("COMMENTED", text).reads);
  EXPECT_TRUE(use_of("HEADER", text).tests);
}

TEST(SourceText, TellsADeclarationFromAUse) {
  for (const auto& [text, wanted] : std::vector<std::pair<std::string, std::string>>{
           {"template <int N> int f() { return N; }", "declares"},
           {"template <typename T, class N = void> struct A;", "declares"},
           {"const uint32_t N = blockDim.y;", "declares"},
           {"int f() { return N; }", "reads"},
           {"float a[N]; g<N>(); unsigned N x;", "reads"},
           {"#define F(x) \\\r\n  x * N\n", "reads"},
           {"#if A && \\\n N > 1\n#endif", "tests"},
           {"#define C N", "tests"},
           {"#pragma unroll N", "tests"},
           {"#define F(N) (N + 1)\n#error N\n#include <a/N>\na.N + b->N + NN", ""}}) {
    const NameUse use = use_of("N", text);
    EXPECT_EQ(std::string(use.tests ? "tests" : "") + (use.declares ? "declares" : "") +
                  (use.reads ? "reads" : ""),
              wanted)
        << text;
  }
}

class Scanning : public testing::Test {
 protected:
  SourceScan scan(const fs::path& root) {
    const SystemHeaders system{{box.path("system")}, {}};
    return SourceScanner(system).scan({.file = box.path(root / "k.cu"),
                                       .folder = box.path(root),
                                       .flags = {"-I", "by_flag", "--pre-include=forced.h"},
                                       .include_folders = {box.path(root / "by_key")}});
  }

  void SetUp() override {
    box.write("system/sys.h", "");
    for (const fs::path root : {"a", "b"}) {
      box.write(root / "k.cu",
                "#include \"sub/near.h\"\n#include <key.h>\n#include <flag.h>\n#include <sys.h>");
      box.write(root / "sub/near.h", "#include \"../sub/near.h\"\n#include \"deep.h\"");
      for (const char* name : {"sub/deep.h", "by_key/key.h", "by_flag/flag.h", "forced.h"}) {
        box.write(root / name, "");
      }
    }
  }

  Sandbox box;
};

TEST_F(Scanning, DigestIgnoresWhereTheCheckoutIs) { EXPECT_EQ(scan("a").digest, scan("b").digest); }

TEST_F(Scanning, EveryReachableHeaderChangesTheDigest) {
  // The last two are new, and hide headers later on the path.
  for (const char* name : {"a/sub/deep.h", "a/by_key/key.h", "a/by_flag/flag.h", "a/forced.h",
                           "system/sys.h", "a/by_key/sys.h", "a/by_key/flag.h"}) {
    const std::string before = scan("a").digest;
    box.write(name, "int changed;");
    EXPECT_NE(scan("a").digest, before) << name;
  }
  const SourceScan before = scan("a");
  box.write("a/unrelated.h", "int changed;");
  EXPECT_EQ(scan("a").digest, before.digest);
  EXPECT_TRUE(before.is_current());
  box.write("a/sub/deep.h", "int again;");
  EXPECT_FALSE(before.is_current());
}

TEST_F(Scanning, FollowsResponseFilesAndFlagsForOtherTools) {
  box.write("c/k.cu", "#include <x.h>");
  box.write("c/outer.rsp", "-O2\r\n@inner.rsp @outer.rsp");
  box.write("c/inner.rsp", R"(-I'my dir' "-DSIZE=BLOCK" -L li\b -lown)");
  const auto scanned = [&](const Strings& flags) {
    const SystemHeaders none;
    return SourceScanner(none).scan(
        {.file = box.path("c/k.cu"), .folder = box.path("c"), .flags = flags});
  };
  const std::vector<std::pair<Strings, const char*>> cases = {
      {{"@outer.rsp"}, "c/my dir/x.h"},
      {{"@outer.rsp"}, "c/lib/libown.a"},
      {{"--options-file", "inner.rsp"}, "c/my dir/x.h"},
      {{"-Wp,-DA,-Iwp"}, "c/wp/x.h"},
      {{"-Xcompiler=-Iown"}, "c/own/x.h"},
      {{"--include-directory=long"}, "c/long/x.h"}};
  EXPECT_TRUE(mentions_in(scanned({"@outer.rsp"}), "BLOCK").in_flags);
  for (const auto& [flags, file] : cases) {
    const std::string before = scanned(flags).digest;
    box.write(file, before);
    EXPECT_NE(scanned(flags).digest, before) << flags[0];
  }
  const std::string before = scanned({"@outer.rsp"}).digest;
  box.write("c/inner.rsp", box.read("c/inner.rsp") + " -O1");
  EXPECT_NE(scanned({"@outer.rsp"}).digest, before);
}

TEST(DependencyLists, KeepOddNamesWhole) {
  EXPECT_THAT(files_in_make_rule("m.so: a\\ b.h \\\n c$$d.h e\\#f.h\n\na\\ b.h:\n"),
              ElementsAre("a b.h", "c$d.h", "e#f.h"));
  EXPECT_THAT(files_in_line_markers("\n# 1 \"<built-in>\" 1\n# 1 \"a \\\"b\\\".h\" 1 3\n# 1 "
                                    "\"named by #line\"\n# 1 \"back.h\" 2"),
              ElementsAre("a \"b\".h"));
}

TEST(Text, AbsolutePathsAreCutToFileNames) {
  EXPECT_EQ(without_absolute_paths("/home/ann/k.cu(3): see \"/usr/x/y.h\", a / b // c/d"),
            "k.cu(3): see \"y.h\", a / b // c/d");
}

}  // namespace
}  // namespace ksweep::test
