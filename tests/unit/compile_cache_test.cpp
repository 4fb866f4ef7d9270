#include "compile/compile_cache.hpp"

#include "support/digest.hpp"
#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

TEST(CompileCacheCap, DropsWhatWasUsedLongestAgo) {
  const Sandbox box;
  constexpr std::uint64_t cap = 100 << 10;
  box.write("builds/notes.txt", std::string(cap, 'n'));
  for (char name = 'a'; name <= 'j'; ++name) {
    for (const auto& file : fs::directory_iterator(box.path("builds"))) {
      fs::last_write_time(file, file.last_write_time() - std::chrono::minutes(1));
    }
    CompileCache cache(box.path(), cap);
    EXPECT_EQ(cache.find("a").has_value(), name != 'a');
    const std::string image(20 << 10, name);
    cache.store({name}, {std::make_shared<const Module>(Module{digest_of(image), image}), "f"});
  }
  std::uint64_t total = 0;
  for (const auto& file : fs::directory_iterator(box.path("builds"))) total += file.file_size();
  EXPECT_LE(total, 2 * cap);
  EXPECT_TRUE(fs::exists(box.path("builds/notes.txt")));
  CompileCache cache(box.path(), cap);
  EXPECT_TRUE(cache.find("j"));
  EXPECT_FALSE(cache.find("b"));
}

}  // namespace
}  // namespace ksweep::test
