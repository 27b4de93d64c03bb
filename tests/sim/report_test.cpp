#include <gmock/gmock.h>

#include <boost/json/serialize.hpp>

#include "tests/sim/program.hpp"

namespace etsim::test {
namespace {

namespace json = boost::json;
using testing::HasSubstr;
using testing::Not;

constexpr std::string_view kHostileName =
    R"x("'></title></style><img src=x onerror="alert(1)"><script>alert(2)</script>&amp; {0})x";

// Loads report.html in a frame, and leaves what the browser made of it in the probe's own body.
constexpr std::string_view kProbe = R"html(<!DOCTYPE html><meta charset="utf-8"><script>
function inspect(page) {
  const all = selector => [...page.querySelectorAll(selector)];
  const width = element => element.getBoundingClientRect().width;
  const facts = {
    heading: page.querySelector('h1').textContent,
    foreign: all('script, img, link, iframe, [src], [href], [onerror]').length,
    overflows: page.documentElement.scrollWidth > page.documentElement.clientWidth,
    shires: all('#mesh .shire').length,
    links: all('#mesh .link').length,
    points: all('#roofline .point').map(point => point.querySelector('title').textContent),
    points_above_roof: all('#roofline .point').filter(point =>
        point.getBoundingClientRect().bottom < page.querySelector('.roof').getBoundingClientRect().top).length,
    colourless: all('.bar span:not(.gap)').filter(span =>
        page.defaultView.getComputedStyle(span).backgroundColor === 'rgba(0, 0, 0, 0)').length,
    bars: all('.kernels :is(.less, .more)').map(span => (span.className === 'less' ? -1 : 1) * width(span)),
    dram_shares: all('#stalls .bar .miss_dram').map(span => width(span) / width(span.parentNode)),
  };
  for (const section of all('section')) facts[section.id || section.className] = section.innerText;
  const escape = letter => '\\u' + letter.charCodeAt(0).toString(16).padStart(4, '0');
  document.body.textContent = JSON.stringify(facts).replace(/[<>&]/g, escape);
}
</script><body><iframe width="1200" src="report.html" onload="inspect(this.contentDocument)"></iframe>)html";

class Report : public ProgramTest {
 protected:
  runtime::ProcessResult report(std::string_view result) const {
    return runtime::run_process(
        {ETSIM_PROGRAM, "report", write_file(scratch("input.json"), result), "-o", scratch("report.html")});
  }

  // The outcome's `json` holds the probe's facts.
  Outcome browse(const json::value& result) const {
    const runtime::ProcessResult made = report(json::serialize(result));
    EXPECT_EQ(made.status, 0) << made.errors;
    // Chromium's sandbox cannot start as root or in most containers. The browser gets no network.
    const runtime::ProcessResult browser = runtime::run_process(
        {"chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
         "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND",
         "--allow-file-access-from-files", "--user-data-dir=" + scratch("browser").string(), "--dump-dom",
         "file://" + write_file(scratch("probe.html"), kProbe).string()});
    EXPECT_EQ(browser.status, 0) << browser.errors;
    const size_t begin = browser.output.find("<body>") + std::string_view("<body>").size();
    return {browser, json::parse(browser.output.substr(begin, browser.output.rfind("</body>") - begin))};
  }

  json::value norm() const {
    return etsim({"run", "rms-norm-2048", "--kernels=generic", "--enable=two-hart-norm", "--profile",
                  "--harts", "0,1", "--reference", "simd"})
        .json;
  }

  void expect_refused(std::string_view result, std::string_view cause) const {
    const runtime::ProcessResult outcome = report(result);
    EXPECT_EQ(outcome.status, 2) << cause;
    EXPECT_THAT(outcome.errors, HasSubstr("input.json"));
    EXPECT_THAT(outcome.errors, HasSubstr(std::string(cause)));
    EXPECT_FALSE(std::filesystem::exists(scratch("report.html")));
  }
};

TEST_F(Report, DrawsAProfiledRun) {
  const Outcome result{{}, norm()};
  const Outcome page = browse(result.json);
  EXPECT_EQ(page.text("/heading"), "rms-norm-2048");
  EXPECT_EQ(page.at("/foreign"), 0);
  EXPECT_FALSE(page.at<bool>("/overflows"));
  EXPECT_EQ(page.at("/colourless"), 0);
  EXPECT_EQ(page.at("/shires"), 32);
  EXPECT_EQ(page.at("/links"), result.json.at_pointer("/profile/links").as_array().size());
  EXPECT_EQ(page.list("points"), json::array{"rms_norm_mul_two_harts"});
  EXPECT_EQ(page.at("/points_above_roof"), 0);
  EXPECT_NEAR(page.at<double>("/dram_shares/0"),
              result.at<double>("/profile/causes/miss_dram") / (2 * result.at<double>("/kernel_cycles")),
              0.03);
  EXPECT_THAT(page.text("/time"), HasSubstr("rms_norm_mul_two_harts\t1\t100.0%"));
  EXPECT_THAT(page.text("/host"), HasSubstr("lacks Vulkan times"));
  EXPECT_THAT(page.text("/findings"), HasSubstr("Coherence was not checked"));
  EXPECT_THAT(page.text("/elfs"), HasSubstr(result.text("/kernel_files/0/sha256")));
  EXPECT_THAT(page.text("/provenance"), HasSubstr(result.text("/provenance/simulator_sha256")));
}

TEST_F(Report, NamesStayTextAndVulkanTimesAreShown) {
  json::value result = norm();
  result.at("trace") = result.at("kernels") = kHostileName;
  result.at("profile").at("kernels").at(0).at("kernel") = kHostileName;
  json::object& launch = result.at("launches").at(0).as_object();
  launch["kernel"] = kHostileName;
  launch["vulkan_seconds"] = 0.125;
  result.at("findings")
      .as_array()
      .push_back(json::object{{"kind", kHostileName},
                              {"message", kHostileName},
                              {"launch", kHostileName},
                              {"source", kHostileName}});
  result.as_object()["notes"] = result.at("findings");
  result.as_object()["vulkan"] = {{"device", kHostileName}, {"is_cpu", true}};
  result.at("kernel_files").at(0).at("compiler") = kHostileName;

  const Outcome page = browse(result);
  EXPECT_EQ(page.at("/foreign"), 0);
  EXPECT_EQ(page.text("/heading"), kHostileName);
  EXPECT_EQ(page.text("/points/0"), kHostileName);
  for (const char* section : {"/time", "/stalls", "/roofline", "/host", "/findings", "/notes", "/elfs"}) {
    EXPECT_THAT(page.text(section), HasSubstr(std::string(kHostileName))) << section;
  }
  EXPECT_THAT(page.text("/host"), HasSubstr("125.00 ms"));
  EXPECT_THAT(page.text("/host"), HasSubstr("not a GPU"));
  EXPECT_THAT(page.text("/host"), Not(HasSubstr("lacks Vulkan")));
}

TEST_F(Report, DrawsAComparison) {
  Outcome comparison =
      etsim({"compare", "generic", "fused", "--trace", "rms-norm-2048", "--cache", scratch("cache")});
  comparison.json.at("traces").at(0).at("trace") = comparison.json.at("head").at("name") = kHostileName;
  const Outcome page = browse(comparison.json);
  EXPECT_EQ(page.text("/heading"), "Passed: faster");
  EXPECT_EQ(page.at("/foreign"), 0);
  EXPECT_EQ(page.at("/colourless"), 0);
  EXPECT_FALSE(page.at<bool>("/overflows"));
  for (const char* section : {"/sides", "/traces", "/nodes"}) {
    EXPECT_THAT(page.text(section), HasSubstr(std::string(kHostileName))) << section;
  }
  EXPECT_NEAR(page.at<double>("/bars/1") / page.at<double>("/bars/0"),
              comparison.at<double>("/traces/0/kernels/1/cycles/change") /
                  comparison.at<double>("/traces/0/kernels/0/cycles/change"),
              0.02);

  std::filesystem::remove(scratch("report.html"));
  comparison.json.at("traces").at(0).at("cycles").at("base") = "many";
  expect_refused(json::serialize(comparison.json), "traces[0].cycles.base");
}

TEST_F(Report, SaysWhatAResultLacks) {
  const Outcome untimed = browse(etsim({"run", "rms-norm-2048", "--untimed", "--reference", "none"}).json);
  for (const char* section : {"/time", "/stalls", "/mesh", "/roofline", "/memory"}) {
    EXPECT_THAT(untimed.text(section), HasSubstr("untimed")) << section;
  }
  EXPECT_THAT(untimed.text("/host"), HasSubstr("no host SIMD time"));

  const Outcome trapped = browse(etsim({"exec", saved(assemble_text("fdiv.s f0, f1, f2", {"-g"}))}).json);
  EXPECT_THAT(trapped.text("/time"), HasSubstr("my kernel.elf"));
  EXPECT_THAT(trapped.text("/stalls"), HasSubstr("--profile"));
  EXPECT_THAT(trapped.text("/mesh"), HasSubstr("--profile"));
  EXPECT_THAT(trapped.text("/roofline"), HasSubstr("no point to draw"));
  EXPECT_THAT(trapped.text("/findings"), HasSubstr("illegal-instruction"));
  EXPECT_THAT(trapped.text("/findings"), HasSubstr("kernel.S:1"));
}

TEST_F(Report, RefusesBadResults) {
  const json::value good = norm();
  const auto changed = [&](std::string_view pointer, const json::value& value) {
    json::value result = good;
    json::error_code error;
    *result.find_pointer(pointer, error) = value;
    return json::serialize(result);
  };
  expect_refused("", "empty");
  expect_refused(json::serialize(good).substr(0, 500), "not JSON");
  expect_refused("[]", "expected an object");
  expect_refused(json::serialize(etsim({"config"}).json), "etsim-config");
  expect_refused(changed("/version", 99), "version");
  expect_refused(changed("/launches", json::object()), "launches");
  expect_refused(changed("/launches/0/kernel_cycles", -1), "launches[0].kernel_cycles");
  expect_refused(changed("/config/clock.minion_mhz", 0), "clock.minion_mhz");
  expect_refused(changed("/profile/links/0/to/0", 6), "profile.links[0].to[0]");
  expect_refused(changed("/profile/shires", json::array()), "profile.shires");

  const std::string input = scratch("input.json");
  EXPECT_THAT(runtime::run_process({ETSIM_PROGRAM, "report", input, "-o", input}).errors,
              HasSubstr("already reads"));
}

}  // namespace
}  // namespace etsim::test
