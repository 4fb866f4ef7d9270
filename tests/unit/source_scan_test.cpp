#include "compile/source_scan.hpp"
#include "support/printable.hpp"

#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

TEST(SourceText, FindsIncludesAndNamesOutsideComments) {
  const SourceText text = read_source_text(R"--(
    #  include /* why */ "a b.h"  // COMMENTED
    #include_next <sys/c.h>
    /* #include "no.h" */
    #if __has_include(<d.h>)
    const char* url = "http://x"; int AFTER_STRING = 1'000; char quote = '"'; int AFTER_QUOTE;
    auto raw = R"x(" /*)x"; int AFTER_RAW;
  )--",
                                           true);
  Strings names;
  for (const Include& include : text.includes) names.push_back(include.name);
  EXPECT_THAT(names, ElementsAre("a b.h", "sys/c.h", "d.h"));
  EXPECT_THAT(text.identifiers,
              testing::IsSupersetOf({"AFTER_STRING", "AFTER_QUOTE", "AFTER_RAW"}));
  EXPECT_FALSE(text.identifiers.contains("COMMENTED"));
  EXPECT_FALSE(text.has_computed_include);
  EXPECT_TRUE(read_source_text("#include HEADER", false).has_computed_include);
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
  EXPECT_TRUE(scanned({"@outer.rsp"}).may_mention("BLOCK"));
  for (const auto& [flags, file] : cases) {
    const std::string before = scanned(flags).digest;
    box.write(file, before);
    EXPECT_NE(scanned(flags).digest, before) << flags[0];
  }
  const std::string before = scanned({"@outer.rsp"}).digest;
  box.write("c/inner.rsp", box.read("c/inner.rsp") + " -O1");
  EXPECT_NE(scanned({"@outer.rsp"}).digest, before);
}

TEST(Text, AbsolutePathsAreCutToFileNames) {
  EXPECT_EQ(without_absolute_paths("/home/ann/k.cu(3): see \"/usr/x/y.h\", a / b // c/d"),
            "k.cu(3): see \"y.h\", a / b // c/d");
}

}  // namespace
}  // namespace ksweep::test
