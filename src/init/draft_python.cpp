#include "init/draft_python.hpp"

#include <nlohmann/json.hpp>

#include "config/json_file.hpp"
#include "python/python_process.hpp"
#include "support/location.hpp"
#include "support/suggest.hpp"

namespace ksweep {

PythonDraft draft_python(const fs::path& source, const std::string& kernel,
                         const fs::path& folder) {
  read_input_file(source, most_config_bytes);
  const Location where{source.string(), ""};
  Json answer;
  try {
    answer = PythonProcess().ask({{"ask", "draft"},
                                  {"file", fs::canonical(source)},
                                  {"folder", fs::weakly_canonical(fs::absolute(folder))},
                                  {"kernel", kernel}});
  } catch (const PythonLost& lost) {
    where.fail("no config can be drafted; write one as in docs/python.md. Python {}", lost.what());
  }
  if (answer.contains("error")) where.fail("{}", answer["error"].get<std::string>());
  const auto kernels = answer["kernels"].get<Strings>();
  if (!answer.contains("files"))
    where.fail("--kernel: it launches no kernel \"{}\"; {}", kernel, suggest(kernel, kernels));
  PythonDraft draft{answer["kernel"], kernels, {}};
  for (const auto& file : answer["files"].items())
    draft.files.push_back({file.key(), file.value()});
  return draft;
}

}  // namespace ksweep
