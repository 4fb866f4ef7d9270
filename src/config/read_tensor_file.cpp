#include "config/read_tensor_file.hpp"

#include "config/read_command.hpp"
#include "model/program_formulas.hpp"

namespace ksweep {

TensorFile read_tensor_file(const Field& field, const std::string& buffer,
                            const Vocabulary& vocabulary, const Strings& yields) {
  TensorFile file{.where = field, .folder = field.folder(), .buffer = buffer};
  if (!field.is_text()) {
    field.allow_only({"file", "name", "convert"});
    if (const auto name = field.find("name")) file.name = read_template(*name, vocabulary);
    if (const auto convert = field.find("convert")) file.converts = convert->boolean();
  }
  const Field path = field.is_text() ? field : field.require("file", "\"x.npy\"");
  std::error_code unreadable;
  if (path.string().find('{') == std::string::npos ||
      fs::exists(file.folder / path.string(), unreadable)) {
    path.existing_file();
    file.path = {path.string()};
  } else {
    if (!has_tensor_extension(path.string()))
      path.fail("a name with axes in it must end in .npy, .npz or .safetensors; rename the files");
    file.path = read_template(path, vocabulary);
  }
  refuse_reading(formulas_of({file.path, file.name}), yields,
                 "is a yield; name the tensor by the axes");
  return file;
}

}  // namespace ksweep
