#include "results/import/tensors.hpp"

#include "model/plan_buffers.hpp"
#include "results/import/npy.hpp"
#include "results/import/npz.hpp"
#include "results/import/safetensors.hpp"
#include "results/import/tensor_bytes.hpp"
#include "support/digest.hpp"
#include "support/mapped_file.hpp"
#include "support/suggest.hpp"

namespace ksweep {
namespace {

constexpr std::uint64_t most_npy_header_bytes = 1 << 14;

// A file of any of the three kinds, which its first bytes tell apart.
class TensorArchive {
 public:
  TensorArchive(const TensorFile& wanted, const fs::path& path)
      : wanted_(&wanted),
        where_{wanted.where.file,
               fmt::format("{}: {}", wanted.where.key, path.filename().string())},
        file_(existing(path, wanted.where), most_tensor_bytes + most_npy_header_bytes) {
    const std::string_view bytes = file_.bytes();
    if (is_npy(bytes)) return;
    if (is_zip(bytes)) {
      arrays_ = list_npz(bytes, where_);
    } else if (is_safetensors(bytes)) {
      tensors_ = list_safetensors(bytes, where_);
    }
    for (const auto& array : arrays_) names_.push_back(array.first);
    for (const auto& tensor : tensors_) names_.push_back(tensor.first);
    if (names_.empty()) {
      where_.fail(
          "it holds no tensor that can be read; write it with numpy.save, numpy.savez or "
          "safetensors, not torch.save");
    }
  }

  // Without `with_data`, that may be cut short. It lasts as long as this object.
  StoredTensor tensor_at(const Scope& shape, bool with_data) {
    if (names_.empty()) {
      if (!wanted_->name.empty()) where_.fail("a .npy file holds one array; remove \"name\"");
      return parse_npy(file_.bytes(), where_);
    }
    const std::string name = !wanted_->name.empty() ? fill_in(wanted_->name, shape)
                             : names_.size() == 1   ? names_[0]
                                                    : wanted_->buffer;
    if (!contains(names_, name)) {
      where_.fail("it has no tensor \"{}\"; set \"name\" beside \"file\": {}", shorten(name, 80),
                  shorten(suggest(name, names_), 400));
    }
    chosen_ = name;
    if (arrays_.empty()) return tensors_.at(name);
    unpacked_ = unpack(arrays_.at(name),
                       most_npy_header_bytes + (with_data ? most_tensor_bytes : 0), where_);
    return parse_npy(unpacked_, where_);
  }

  // With the tensor's name, once one is chosen.
  Location tensor_place() const {
    return {where_.file, chosen_.empty() ? where_.key : fmt::format("{}: {}", where_.key, chosen_)};
  }

  // A model's file may be huge, so only the tensors in question are read.
  std::string digest() const {
    if (names_.empty()) return digest_of(file_.bytes());
    Digest digest;
    for (const std::string& name : names_) {
      if (names_.size() > 1 && !wanted_->may_be_named(name)) continue;
      digest.add(name);
      if (arrays_.empty()) {
        digest.add(tensors_.at(name).type_word).add(digest_of(tensors_.at(name).data));
      } else {
        digest.add(digest_of(arrays_.at(name).packed));
      }
    }
    return digest.hex();
  }

 private:
  static fs::path existing(const fs::path& path, const Location& where) {
    std::error_code unreadable;
    if (!fs::exists(path, unreadable))
      where.fail("there is no file {}; save it, or leave that shape out", path.string());
    return path;
  }

  const TensorFile* wanted_;
  Location where_;
  MappedFile file_;
  std::map<std::string, NpzMember> arrays_;
  std::map<std::string, StoredTensor> tensors_;
  Strings names_;  // Empty for a .npy file.
  std::string chosen_;
  std::string unpacked_;
};

}  // namespace

std::string read_tensor(const TensorFile& file, const Scope& shape, const BufferPlan& buffer) {
  TensorArchive archive(file, file.path_at(shape));
  const StoredTensor tensor = archive.tensor_at(shape, true);
  return tensor_bytes(tensor, {buffer.type, buffer.elements, file.converts},
                      archive.tensor_place());
}

void check_tensors(const Kernel& kernel, const Scope& shape, bool with_expected) {
  if (tensor_files(kernel).empty()) return;
  const std::vector<BufferPlan> plans = plan_buffers(kernel, shape);
  for (std::size_t i = 0; i < plans.size(); ++i) {
    const Buffer& buffer = kernel.buffers[i];
    const auto check = [&](const std::optional<TensorFile>& file) {
      if (!file || !buffer.size.is_known(shape) || !buffer.type.is_known(shape)) return;
      TensorArchive archive(*file, file->path_at(shape));
      const StoredTensor tensor = archive.tensor_at(shape, false);
      require_match(tensor, {plans[i].type, plans[i].elements, file->converts},
                    archive.tensor_place());
    };
    check(buffer.fill.file);
    if (with_expected) check(buffer.expected);
  }
}

std::string tensor_digest(const TensorFile& file) {
  if (file.path.size() == 1) return TensorArchive(file, file.path_at({})).digest();
  Digest digest;
  for (const fs::path& path : file.matching_files())
    digest.add(path.filename().native()).add(TensorArchive(file, path).digest());
  return digest.hex();
}

}  // namespace ksweep
