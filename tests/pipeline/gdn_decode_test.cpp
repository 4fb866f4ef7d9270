// Every variant of the shipped decode kernels, at the edges of their shapes and inputs.

#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

class GdnDecode : public OnTargets {
 protected:
  Json sweep() const {
    Json kernel = read_json_file(
        project_file(is_cuda() ? "configs/gdn_decode.json" : "configs/gdn_decode_host.json"));
    const auto anchor = [](Json& program) {
      program["source"] = project_file("configs") / program["source"].get<std::string>();
    };
    anchor(kernel["reference"]);
    for (Json& implementation : kernel["implementations"]) anchor(implementation);
    return {{"format", 1}, {"kernel", kernel}, {"cache", "warm"}};
  }

  void expect_all_valid(const Ran& ran) const {
    ASSERT_EQ(ran.code, 0) << ran.output;
    for (std::size_t i = 0; i < ran.results["shapes"].size(); ++i) {
      const Strings statuses = ran.statuses(i);
      EXPECT_THAT(statuses, testing::Each(testing::AnyOf("ok", "excluded"))) << ran.output;
      EXPECT_GE(std::count(statuses.begin(), statuses.end(), "ok"), is_cuda() ? 100 : 18);
      EXPECT_FALSE(ran.shape(i)["baseline"].is_null());
    }
  }
};

TEST_P(GdnDecode, EdgeShapes) {
  Json edges = sweep();
  edges["shapes"] = Json::parse(R"([{"batch": 3, "heads": 1, "value_heads": [1, 3]},
                                    {"heads": 2, "value_heads": 8, "l2norm": [1, 0]}])");
  expect_all_valid(is_cuda() ? box.run_file(project_file("sweeps/gdn_decode_edges.json"))
                             : box.run(edges));
}

TEST_P(GdnDecode, EdgeInputs) {
  Json edges = sweep();
  Json& kernel = edges["kernel"];
  kernel["shape"].update({{"heads", 1},
                          {"value_heads", 2},
                          {"q_size", 1},
                          {"k_size", 1},
                          {"tenths_of_x", 0},
                          {"gate", 0}});
  kernel["buffers"]["q"]["fill"] = {{"normal", {0, "q_size"}}};
  kernel["buffers"]["k"]["fill"] = {{"normal", {0, "k_size"}}};
  kernel["buffers"]["a"]["fill"] = "zeros";
  kernel["buffers"]["dt_bias"]["fill"] = {{"constant", "tenths_of_x / 10.0"}};
  kernel["buffers"]["a_log"]["fill"] = {{"constant", -4}};
  kernel["buffers"]["b"]["fill"] = {{"constant", "gate"}};
  edges["shapes"] =
      Json::parse(R"([{"q_size": 0}, {"k_size": 0}, {"tenths_of_x": [199, 201, 1000, -1000]},
                                    {"gate": [30, -30]}])");
  expect_all_valid(box.run(edges));
}

KSWEEP_ON_BOTH_TARGETS(GdnDecode);

}  // namespace
}  // namespace ksweep::test
