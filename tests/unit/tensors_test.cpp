#include "results/import/tensors.hpp"

#include "support/element_names.hpp"
#include "support/tensor_files.hpp"

namespace ksweep::test {
namespace {

using std::string_literals::operator""s;

class Tensors : public testing::Test {
 protected:
  // The buffer's bytes, or the error.
  std::string load(ElementType type, std::uint64_t elements) const {
    BufferPlan buffer;
    buffer.type = type;
    buffer.elements = elements;
    try {
      return read_tensor(file, {}, buffer);
    } catch (const InputError& error) {
      return error.what();
    }
  }

  std::string load(const std::string& contents, ElementType type, std::uint64_t elements) const {
    box.write("a", contents);
    return load(type, elements);
  }

  Sandbox box;
  TensorFile file{{"k.json", "fill"}, box.path(), {"a"s}, {}, "x"};
  // 1, -2, 0.5 and 6, as PyTorch 2.13 and ml_dtypes 0.7 store them.
  const std::string in_bf16 = "\x80\x3F\x00\xC0\x00\x3F\xC0\x40"s;
  const std::string in_e4m3 = "\x38\xC0\x30\x4C";
  const std::string in_e5m2 = "\x3C\xC0\x38\x46";
  const std::string in_e2m1 = "\xC2\x71";
  const std::string in_f32 = bytes_of<float>({1, -2, 0.5, 6});
};

TEST_F(Tensors, NarrowFloatsLoadAsTheirWritersSaveThem) {
  for (const char* word : {"<V2", "|V2", "<i2", "<u2"})
    EXPECT_EQ(load(npy_file(word, "(2, 2)", in_bf16), bf16, 4), in_bf16) << word;
  for (const char* word : {"<V1", "|i1", "|u1"})
    EXPECT_EQ(load(npy_file(word, "(4,)", in_e4m3), e4m3, 4), in_e4m3) << word;
  for (const char* word : {"<f1", "|u1"})
    EXPECT_EQ(load(npy_file(word, "(4,)", in_e5m2), e5m2, 4), in_e5m2) << word;
  EXPECT_EQ(load(npy_file("<V1", "(4,)", "\x02\x0C\x01\x07"), e2m1, 4), in_e2m1);
  EXPECT_EQ(load(npy_file("<V1", "(3,)", "\x02\x0C\x01"), e2m1, 3), "\xC2\x01");
  EXPECT_EQ(load(npy_file("|u1", "(2,)", in_e2m1), e2m1, 4), in_e2m1);
  EXPECT_EQ(load(safetensors_file({{"w", "BF16", {4}, in_bf16}}), bf16, 4), in_bf16);
  EXPECT_EQ(load(safetensors_file({{"w", "F8_E4M3", {4}, in_e4m3}}), e4m3, 4), in_e4m3);
  EXPECT_EQ(load(safetensors_file({{"w", "F8_E5M2", {4}, in_e5m2}}), e5m2, 4), in_e5m2);
  EXPECT_EQ(load(safetensors_file({{"w", "F4", {1, 4}, in_e2m1}}), e2m1, 4), in_e2m1);
  EXPECT_EQ(load(safetensors_file({{"w", "U8", {2}, in_e2m1}}), e2m1, 4), in_e2m1);
  EXPECT_EQ(load(safetensors_file({{"w", "F8_E8M0", {2}, "\x7F\x80"}}), u8, 2), "\x7F\x80");
  EXPECT_EQ(load(safetensors_file({{"w", "BOOL", {}, "\x01"}}), u8, 1), "\x01");
}

TEST_F(Tensors, AnyOtherTypeIsRefusedWithBothNames) {
  const Strings words = {"F64", "F32", "F16", "BF16", "F8_E4M3", "F8_E5M2", "F4", "I64",
                         "I32", "I16", "I8",  "U64",  "U32",     "U16",     "U8"};
  const std::set<std::pair<ElementType, ElementType>> views = {{i16, bf16}, {u16, bf16}, {i8, e4m3},
                                                               {u8, e4m3},  {i8, e5m2},  {u8, e5m2},
                                                               {i8, e2m1},  {u8, e2m1}};
  for (std::size_t from = 0; from < words.size(); ++from) {
    const auto stored = static_cast<ElementType>(from);
    const std::string data(bytes_for(stored, 2), '\x11');
    box.write("a", safetensors_file({{"w", words[from], {2}, data}}));
    for (std::size_t to = 0; to < words.size(); ++to) {
      const auto type = static_cast<ElementType>(to);
      if (from == to || views.contains({stored, type})) {
        EXPECT_EQ(load(type, type == e2m1 && from != to ? 4 : 2), data);
      } else {
        EXPECT_THAT(
            load(type, 2),
            HasSubstr(fmt::format("k.json: fill: a: w: it holds {} (\"{}\"), but the buffer is {};",
                                  name_of(stored), words[from], name_of(type))));
      }
    }
  }
  for (const ElementType type : {f32, f16, i16})
    EXPECT_THAT(load(npy_file("<V2", "(4,)", in_bf16), type, 4), HasSubstr("ml_dtypes saves bf16"));
  EXPECT_THAT(load(npy_file("<V1", "(4,)", in_e4m3), e5m2, 4), HasSubstr("the buffer is e5m2"));
  EXPECT_THAT(load(npy_file("<V1", "(4,)", in_e4m3), e2m1, 4), HasSubstr("the buffer is e2m1"));
  EXPECT_THAT(load(safetensors_file({{"w", "F8_E4M3FNUZ", {4}, in_e4m3}}), e4m3, 4),
              HasSubstr("\"F8_E4M3FNUZ\", but the buffer is e4m3"));
  EXPECT_THAT(load(npy_file(">f4", "(1,)", "abcd"), f32, 1), HasSubstr("little-endian"));
  EXPECT_THAT(load(npy_file("<c8", "(1,)", "abcdefgh"), u64, 1), HasSubstr("\"<c8\""));
}

TEST_F(Tensors, AnotherSizeIsRefusedWithBoth) {
  EXPECT_THAT(load(npy_file("<f4", "(2, 2)", in_f32), f32, 3),
              HasSubstr("it has 4 elements, as [2, 2], but the buffer has 3"));
  EXPECT_THAT(load(npy_file("|u1", "(4,)", "abcd"), e2m1, 4), HasSubstr("it has 8 elements"));
  EXPECT_THAT(load(npy_file("<V1", "(2,)", "\x02\x0C"), e2m1, 4), HasSubstr("it has 2 elements"));
}

TEST_F(Tensors, ConvertingRoundsFloatsButNeverClamps) {
  file.converts = true;
  const std::string floats = npy_file("<f4", "(4,)", in_f32);
  EXPECT_EQ(load(floats, bf16, 4), in_bf16);
  EXPECT_EQ(load(floats, e4m3, 4), in_e4m3);
  EXPECT_EQ(load(floats, e2m1, 4), in_e2m1);
  EXPECT_EQ(load(safetensors_file({{"w", "F4", {4}, in_e2m1}}), f32, 4), in_f32);
  EXPECT_EQ(load(npy_of_floats({1.001F, -INFINITY}), bf16, 2), "\x80\x3F\x80\xFF");
  EXPECT_THAT(load(floats, i32, 4), HasSubstr("element 2 is 0.5"));
  for (const float value : {500.0F, INFINITY})
    EXPECT_THAT(load(npy_of_floats({value}), e4m3, 1), HasSubstr("which e4m3 cannot hold"));
  EXPECT_THAT(load(npy_file("<V2", "(4,)", in_bf16), f32, 4), HasSubstr("raw items"));

  std::mt19937_64 random(5);
  for (int round = 0; round < 300; ++round) {
    const std::int64_t value = static_cast<std::int64_t>(random()) >> random() % 64;
    box.write("a", npy_file("<i8", "()", bytes_of<std::int64_t>({value})));
    const auto expect = [&]<typename T>(ElementType type, T narrow) {
      if (std::in_range<T>(value)) {
        EXPECT_EQ(load(type, 1), bytes_of<T>({narrow})) << value;
      } else {
        EXPECT_THAT(load(type, 1), HasSubstr("cannot hold")) << value;
      }
    };
    expect(i32, static_cast<std::int32_t>(value));
    expect(u16, static_cast<std::uint16_t>(value));
    expect(u64, static_cast<std::uint64_t>(value));
  }
}

TEST_F(Tensors, AnArchiveGivesTheNamedTensorOrTheBuffersOwn) {
  box.write("x.npy", npy_of_floats({1, -2, 0.5, 6}));
  box.write("long.npy", npy_of_floats(std::vector<float>(20'000, 3)));
  for (const int kind : {0, 1, 2}) {
    write_npz(box, "a", {"long.npy", "x.npy"}, kind > 0, kind == 2);
    file.name = {};
    EXPECT_EQ(load(f32, 4), in_f32);
    file.name = {"long"s};
    EXPECT_EQ(load(f32, 20'000), bytes_of(std::vector<float>(20'000, 3)));
  }
  file.name = {"lung"s};
  EXPECT_THAT(load(f32, 4), HasSubstr("did you mean \"long\"?"));
  EXPECT_THAT(load(box.read("x.npy"), f32, 4), HasSubstr("remove \"name\""));
  write_npz(box, "a", {}, false);
  EXPECT_THAT(load(f32, 4), HasSubstr("not torch.save"));
}

TEST_F(Tensors, ADamagedFileIsRefusedOrGivesAWholeBuffer) {
  box.write("x.npy", npy_of_floats({1, -2, 0.5, 6}));
  write_npz(box, "x.npz", {"x.npy"}, true, true);
  std::mt19937 random(3);
  for (const std::string& whole :
       {box.read("x.npy"), box.read("x.npz"), safetensors_file({{"x", "F32", {4}, in_f32}})}) {
    for (std::size_t length = 0; length < whole.size(); ++length)
      EXPECT_THAT(load(whole.substr(0, length), f32, 4), HasSubstr("k.json: fill"));
    for (int round = 0; round < 300; ++round) {
      std::string changed = whole;
      changed[random() % whole.size()] = static_cast<char>(random());
      const std::string got = load(changed, f32, 4);
      // An archive has checksums.
      const bool is_sound = whole.starts_with("PK") ? got == in_f32 : got.size() == in_f32.size();
      EXPECT_TRUE(is_sound || got.starts_with("k.json: fill")) << got;
    }
  }
}

TEST_F(Tensors, TheDigestFollowsJustTheTensorsThatCouldBeRead) {
  const auto digest_with = [&](const std::string& x, const std::string& other) {
    box.write("a", safetensors_file({{"x", "U8", {1}, x}, {"other", "U8", {1}, other}}));
    return tensor_digest(file);
  };
  EXPECT_EQ(digest_with("1", "1"), digest_with("1", "2"));
  EXPECT_NE(digest_with("1", "1"), digest_with("2", "1"));

  file.folder = box.path("[odd]*");
  file.path = {"x_"s, constant_formula(std::int64_t{1}), ".npy"s};
  box.write("[odd]*/x_1.npy", npy_of_floats({1}));
  box.write("[odd]*/x_2.npy", npy_of_floats({2}));
  const std::string before = tensor_digest(file);
  box.write("[odd]*/y_2.npy", npy_of_floats({2}));
  EXPECT_EQ(tensor_digest(file), before);
  box.write("[odd]*/x_2.npy", npy_of_floats({3}));
  EXPECT_NE(tensor_digest(file), before);
}

}  // namespace
}  // namespace ksweep::test
