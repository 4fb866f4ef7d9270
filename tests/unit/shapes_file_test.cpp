#include "config/sweep.hpp"
#include "support/delimited.hpp"
#include "support/sandbox.hpp"
#include "support/units.hpp"
#include "targets/registry.hpp"

namespace ksweep::test {
namespace {

class ShapesFile : public testing::Test {
 protected:
  ShapesFile() {
    sweep["kernel"]["shape"] = {{"n", 64}, {"kv_len", 1}, {"mode", "plain"}};
    sweep["shapes"] = "traffic.csv";
  }

  Sweep read(const std::string& contents, const Strings& flags = {}) {
    box.write("traffic.csv", contents);
    return read_sweep(box.write("sweep.json", sweep.dump()), target_types(), flags);
  }

  Strings rows_of(const std::string& contents, const Strings& flags = {}) {
    try {
      const Sweep loaded = read(contents, flags);
      Strings rows;
      for (const Shape& shape : loaded.shapes)
        rows.push_back(
            fmt::format("{} x{}", describe(shape), loaded.weight_of(shape).value_or(-1)));
      return rows;
    } catch (const InputError& error) {
      return {error.what()};
    }
  }

  Sandbox box;
  Json sweep = doubling_sweep(box, 2);
};

std::string utf16(const std::string& ascii) {
  std::string wide = "\xFF\xFE";
  for (const char c : ascii) wide += {c, '\0'};
  return wide;
}

TEST_F(ShapesFile, SpreadsheetsGiveWhatACleanFileGives) {
  const Strings clean = rows_of("n,kv_len,weight\n1,4096,0.5\n8,16,2\n");
  ASSERT_THAT(clean, ElementsAre("n=1 kv_len=4096 mode=plain x0.5", "n=8 kv_len=16 mode=plain x2"));
  for (const std::string& saved :
       Strings{"\xEF\xBB\xBFn,kv_len,weight\r\n1,4096,0.5\r\n8,16,2",
               "N;KV Len;Weight\n1;4.096;0,5\n8;16,00;2\n",
               "sep=;\nn;kv_len;weight\r1;4 096;50%\r8;16;2\r",
               utf16("n\tkv_len\tweight\r\n1\t4096\t0.5\r\n8\t16\t2\r\n"),
               ("\"Traffic, week 12\",,\n,,\n\nweight,\"n\",kv_len,\n"
                "0.5, 1 ,\"4,096\",\n,,,\n2,8.0,16,\n\n"),
               "n,kv_len,weight,note\n1,4096,0.25,\"two\nlines\"\n8,16,2,\n1,4096,0.25,again\n",
               ("{\"n\": 1, \"kv_len\": 4096, \"weight\": 0.5}\r\n\r\n{\"KV_LEN\": 16, \"n\": 8, "
                "\"weight\": 2}")}) {
    EXPECT_EQ(rows_of(saved), clean) << saved;
  }
}

TEST_F(ShapesFile, ALogWeighsEachShapeByItsRows) {
  EXPECT_THAT(rows_of("n\n1\n2\n"), ElementsAre(HasSubstr("x-1"), HasSubstr("x-1")));
  EXPECT_THAT(rows_of("n\n1\n2\n1\n"), ElementsAre(HasSubstr("x2"), HasSubstr("x1")));
  EXPECT_THAT(rows_of("n,weight\n1,3\n2,4\n", {"n=5"}), ElementsAre("n=5 kv_len=1 mode=plain x7"));
  EXPECT_THAT(read("n,timestamp\n1,noon\n").warnings, ElementsAre(HasSubstr("timestamp")));
}

TEST_F(ShapesFile, FaultsNameTheFileTheLineAndTheFix) {
  for (const auto& [contents, message] : std::vector<std::pair<std::string, std::string>>{
           {"n\n1\nmany\n", "line 3: n: \"many\" is not a 64-bit integer"},
           {"n\n1.5\n", "line 2: n: \"1.5\" is not"},
           {"n,kv_lem\n1,2\n", "did you mean \"kv_len\""},
           {"n,N\n1,2\n", "given twice"},
           {"n,weight\n1,-2\n", "line 2: the weight is -2"},
           {"n\n1,2\n", "line 2: it has 2 cells"},
           {"n,mode\n1,\"open\n2,x\n", "line 2: a quote is never closed"},
           {"1,2\n", "no row names an axis"},
           {"n\n", "holds no shapes"},
           {std::string("PK\3\4\0", 5), "not text"},
           {"{\"n\": 1}\n{\"n\": \"x\"}\n", "line 2: n: "}}) {
    EXPECT_THAT(rows_of(contents),
                ElementsAre(AllOf(HasSubstr("traffic.csv"), HasSubstr(message))));
  }
}

TEST_F(ShapesFile, OneCellDecidesHowAllNumbersAreRead) {
  sweep["kernel"]["shape"] = {{"n", 64}};
  for (const auto& [contents, rows] : std::vector<std::pair<std::string, Strings>>{
           {"n;weight\n512;950\n1.024;1.200\n", {"n=512 x950", "n=1024 x1200"}},
           {"n\n1.000\n2.048\n", {"n=1000 x-1", "n=2048 x-1"}},
           {"n\n1.000\n2048.000\n", {"n=1 x-1", "n=2048 x-1"}},
           {"n;weight\n1;1.200\n2;0.5\n", {"n=1 x1.2", "n=2 x0.5"}},
           {"n,weight\n1,\"1,200\"\n2,\"0,5\"\n", {"n=1 x1.2", "n=2 x0.5"}},
           {"n,weight\n\"4,000\",1.250\n", {"n=4000 x1.25"}},
           {"n;weight\n4.000;1,250\n", {"n=4000 x1.25"}}}) {
    EXPECT_EQ(rows_of(contents), rows) << contents;
  }
  for (const auto& [contents, message] : std::vector<std::pair<std::string, std::string>>{
           {"n\n512\n16.000\n", "line 3: n: \"16.000\" may be 16 or 16000"},
           {"n;weight\n1;1.200\n", "line 2: weight: \"1.200\" may be 1.2 or 1200"},
           {"n\tweight\n1\t1,200\n", "may be 1200 or 1.2"},
           {"n;weight\n1.024;2\n8;0.5\n",
            "line 3: weight: \"0.5\" needs a decimal point, but line 2: n: \"1.024\" needs"},
           {"n;weight\n1;1.2.3,5\n", "is not a number"}}) {
    EXPECT_THAT(rows_of(contents), ElementsAre(HasSubstr(message)));
  }
}

TEST_F(ShapesFile, ASheetOfAnyLocaleIsReadRightOrRefused) {
  sweep["kernel"]["shape"] = {{"n", 64}};
  std::mt19937 random(6);
  int refused = 0;
  for (int trial = 0; trial < 200; ++trial) {
    const bool has_point = random() % 2 == 0;
    const char separator = random() % 2 == 0 ? '\t' : has_point ? ',' : ';';
    const auto written = [&](unsigned whole, const std::string& fraction) {
      std::string text = std::to_string(whole);
      if (whole >= 1000) text.insert(text.size() - 3, has_point ? "," : ".");
      return '"' + text + (fraction.empty() ? "" : (has_point ? "." : ",") + fraction) + '"';
    };
    std::string text = fmt::format("n{}weight\n", separator);
    Strings rows;
    for (unsigned n = 0; rows.size() < 2;) {
      n += 500 * (1 + random() % 4) + (random() % 4 == 0 ? 24 : 0);
      const unsigned whole = random() % 3000;
      const std::string fraction = Strings{"", "", "5", "125"}[random() % 4];
      text += written(n, "") + separator + written(whole, fraction) + "\n";
      rows.push_back(fmt::format("n={} x{}{}{}", n, whole, fraction.empty() ? "" : ".", fraction));
    }
    const Strings read = rows_of(text);
    if (read[0].find("no other cell says which") != std::string::npos) {
      ++refused;
    } else {
      EXPECT_EQ(read, rows) << text;
    }
  }
  EXPECT_THAT(refused, AllOf(testing::Gt(0), testing::Lt(60)));
}

TEST_F(ShapesFile, ARowWithABlankAxisIsNeverAShapeInSilence) {
  for (const std::string contents : {"n,weight\n1,3\n,3\n", "n,weight\n1,3\nTotal,3\n",
                                     "mode,n,weight\nplain,1,3\nGrand total:,,3",
                                     "note,n,kv_len,weight\n,1,1,3\nsubtotal,,1,3\n",
                                     "\n{\"n\": 1, \"weight\": 3}\n{\"weight\": 3}\n"}) {
    EXPECT_THAT(rows_of(contents), ElementsAre("n=1 kv_len=1 mode=plain x3")) << contents;
    EXPECT_THAT(read(contents).warnings, testing::Contains(HasSubstr("left out: line 3")));
  }
  for (const std::string contents :
       {"n,kv_len\n1,2\n8\n", "\n{\"n\": 1, \"kv_len\": 2}\n{\"n\": 8}\n"}) {
    EXPECT_EQ(rows_of(contents).at(1), "n=8 kv_len=1 mode=plain x-1");
    EXPECT_THAT(read(contents).warnings,
                ElementsAre(HasSubstr("leave kv_len blank, and get its default of 1: line 3")));
  }
}

TEST(Delimited, QuotedCellsComeBackAsTheyWere) {
  std::mt19937 random(5);
  for (int trial = 0; trial < 500; ++trial) {
    const char separator = ",;\t"[random() % 3];
    std::vector<Strings> rows(1 + random() % 4, Strings(1 + random() % 4, "a"));
    std::string text;
    for (Strings& row : rows) {
      for (std::string& cell : row) {
        for (auto length = random() % 6; length > 0; --length) cell += ",;\t\"\r\n x"[random() % 8];
        cell += 'z';
        text += "\"" + join(split(cell, '"'), "\"\"") + "\"" +
                (&cell == &row.back() ? "\r\n" : std::string(1, separator));
      }
    }
    DelimitedReader reader(text, separator);
    for (const Strings& row : rows) ASSERT_EQ(reader.next_row(), row) << text;
    EXPECT_FALSE(reader.next_row());
  }
}

TEST_F(ShapesFile, WeightsReachResultsAndMeans) {
  box.write("traffic.csv", "n,weight\n1,3\n2,1\n");
  const Ran ran = box.run(sweep);
  ASSERT_EQ(ran.code, 0) << ran.output;
  EXPECT_EQ(ran.shape(0)["weight"], 3);
  EXPECT_THAT(ran.output, HasSubstr("By weight: mean time " +
                                    format_time((3 * ran.winning_us(0) + ran.winning_us(1)) / 4)));
}

}  // namespace
}  // namespace ksweep::test
