#include "init/bundled_text.hpp"

namespace ksweep {

std::vector<NewFile> example_files(bool for_gpu) {
  const NewFile sweep = {
      "scale_add.sweep.json",
#include "scale_add.sweep.json.inc"
  };
  if (!for_gpu) {
    return {{
                "scale_add.cpp",
#include "scale_add.cpp.inc"
            },
            {
                "scale_add.config.json",
#include "scale_add_host.config.json.inc"
            },
            sweep};
  }
  return {{
              "scale_add.cu",
#include "scale_add.cu.inc"
          },
          {
              "scale_add.config.json",
#include "scale_add.config.json.inc"
          },
          sweep};
}

std::vector<NewFile> schema_files() {
  return {{
              "kernel.schema.json",
#include "kernel.schema.json.inc"
          },
          {
              "sweep.schema.json",
#include "sweep.schema.json.inc"
          }};
}

}  // namespace ksweep
