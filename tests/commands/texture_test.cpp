// These tests use a VGG-19 of seeded random weights, and a mock of the model hub on this machine.

#include "nodulekit/detect/model.h"
#include "nodulekit/imaging/raster_file.h"
#include "support/random_vgg.h"

namespace nodulekit::test {
namespace {

/// Serves one file under every name but "absent", and runs its further arguments with itself as the hub.
constexpr std::string_view mock_hub = R"(
import hashlib, http.server, os, subprocess, sys, threading
data = open(sys.argv[1], "rb").read()
class Hub(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        if "absent" in self.path:
            return self.send_error(404)
        stored = self.path == "/store"
        self.send_response(200 if stored else 302)
        self.send_header("Location", "/store")
        self.send_header("ETag", "0" * 64)
        if not stored:
            self.send_header("X-Linked-ETag", hashlib.sha256(b"" if "damaged" in self.path else data).hexdigest())
        self.send_header("Content-Length", len(data) if stored else 0)
        self.end_headers()
    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(data if self.path == "/store" else b"")
    def log_message(self, *_): pass
server = http.server.HTTPServer(("127.0.0.1", 0), Hub)
threading.Thread(target=server.serve_forever, daemon=True).start()
hub = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "no_proxy": "127.0.0.1"}
sys.exit(subprocess.run(sys.argv[2:], env=os.environ | hub).returncode)
)";

/// The mean step from a pixel to the one `dx` to the right and `dy` down, within `part`.
double roughness(const Raster& picture, const Box& part, int dx, int dy) {
    double sum = 0;
    part.for_each([&](const Index& i) {
        sum += std::abs(picture.bytes[picture.offset(i.x, i.y)] - picture.bytes[picture.offset(i.x + dx, i.y + dy)]);
    });
    return sum / part.size().x / part.size().y;
}

class Textures : public testing::Test {
protected:
    void SetUp() override {
        save_random_vgg(folder / "vgg.safetensors");
        // Upright red stripes.
        Box{{}, {64, 64, 1}}.for_each([&](const Index& i) {
            stripes.bytes[stripes.offset(i.x, i.y)] = static_cast<std::uint8_t>(140 + 80 * std::sin(i.x * 0.8));
        });
        write_png(stripes, folder / "exemplar.png");
    }

    [[nodiscard]] Finished run(std::vector<std::string> more, const std::string& weights = "") const {
        more.insert(more.begin(),
                    {"texture", folder / "exemplar.png", "--out", folder / "out", "--force", "--set=optimise.steps=30",
                     "--weights", weights.empty() ? (folder / "vgg.safetensors").string() : weights});
        return nodulekit(more, on_mock_hub(folder / "vgg.safetensors"));
    }

    [[nodiscard]] std::string on_mock_hub(const fs::path& served) const {
        return std::format("env XDG_CACHE_HOME='{}' python3 '{}' '{}'", (folder / "cache").string(),
                           folder.file("hub.py", mock_hub).string(), served.string());
    }

    [[nodiscard]] Raster result() const { return read_raster(folder / "out/texture.png"); }

    Scratch folder;
    Raster stripes{64, 64};
};

TEST_F(Textures, HaveTheExemplarsGrainAtAnySizeAndFollowTheSeed) {
    const Finished done = run({"--size=75x41"});
    ASSERT_EQ(done.status, 0) << done.err;
    const Raster made = result();
    ASSERT_EQ(std::pair(made.width, made.height), std::pair(75, 41));
    const Box inner{{4, 4, 0}, {60, 36, 1}};
    EXPECT_NEAR(roughness(made, inner, 2, 0), roughness(stripes, inner, 2, 0), 25);
    EXPECT_LT(roughness(made, inner, 0, 2), roughness(made, inner, 2, 0) / 2);
    EXPECT_THAT(contents(folder / "out/loss.csv"),
                testing::StartsWith("step,correlation,diversity,gram,mrf,smoothness\n0,"));
    EXPECT_THAT(contents(folder / "out/loss.svg"), HasSubstr("diversity (negative)"));
    ASSERT_EQ(run({"--size=75x41", "--config", source_folder() / "configs/texture.toml"}).status, 0);
    EXPECT_TRUE(result() == made);
    ASSERT_EQ(run({"--size=75x41", "--seed=1"}).status, 0);
    EXPECT_FALSE(result() == made);
}

TEST_F(Textures, RepairTheMaskedPartAndNothingElse) {
    const Box hole{{8, 8, 0}, {22, 22, 1}};
    Raster mask(64, 64);
    Raster stained = stripes;
    hole.for_each([&](const Index& i) {
        std::fill_n(&mask.bytes[mask.offset(i.x, i.y)], 3, 1);
        std::fill_n(&stained.bytes[mask.offset(i.x, i.y)], 3, 255);
    });
    write_png(mask, folder / "mask.png");
    write_png(stained, folder / "exemplar.png");
    const Finished done = run({"--mask", folder / "mask.png"});
    ASSERT_EQ(done.status, 0) << done.err;
    const Raster made = result();
    Box{{}, {64, 64, 1}}.for_each([&](const Index& i) {
        const std::size_t red = made.offset(i.x, i.y);
        EXPECT_EQ(made.bytes[red + 1], 0);
        EXPECT_TRUE(hole.contains(i) || made.bytes[red] == stripes.bytes[red]);
    });
    // The grain is the exemplar's, where a smooth fill would have none. The stripes need not line up.
    EXPECT_NEAR(roughness(made, hole, 2, 0), roughness(stripes, hole, 2, 0), 25);
}

TEST_F(Textures, TakeMasksOfSixteenBitsAndKeepTheirSpecksWhenShrunk) {
    constexpr int side = 1600;
    std::string specks(std::size_t{2} * side * side, '\0');
    Box{{}, {32, 32, 1}}.for_each(
        [&](const Index& i) { specks[static_cast<std::size_t>(i.y * side + i.x) * 100 + 1] = 1; });
    write_png(Raster(side, side), folder / "exemplar.png");
    const fs::path mask = folder.file("mask.pgm", std::format("P5 {0} {0} 65535\n", side) + specks);
    EXPECT_THAT(run({"--mask", mask, "--size=32x32", "--set=exemplar.size=32"}).err, HasSubstr("leaves too little"));
}

TEST_F(Textures, NameWhatIsWrongWithTheirInput) {
    write_png(Raster(64, 64), folder / "black.png");
    write_png(Raster(9, 9), folder / "small.png");
    EXPECT_THAT(run({}, bundled_model()).err, HasSubstr("not the weights of VGG-19"));
    EXPECT_THAT(run({}, folder / "black.png").err, HasSubstr("not a safetensors file"));
    EXPECT_THAT(run({"--mask", folder / "black.png"}).err, HasSubstr("has one colour"));
    EXPECT_THAT(run({"--mask", folder / "small.png"}).err, HasSubstr("is 9 x 9, and the exemplar 64 x 64"));
    EXPECT_THAT(run({"--size=9000x9000"}).err, HasSubstr("at most"));
    EXPECT_THAT(run({"--set=loss.grams=1"}).err, HasSubstr("loss.gram'"));
    std::ignore = folder.file("exemplar.png", "text");
    EXPECT_THAT(run({}).err, HasSubstr("exemplar.png: is no PNG"));
    EXPECT_FALSE(fs::exists(folder / "out/texture.png"));
}

TEST_F(Textures, TakeWeightsFromTheHubOnceAndCheckThem) {
    const std::vector<std::string> quick{"--set=optimise.steps=1"};
    const fs::path cached = folder / "cache/nodulekit/mock-owner/vgg/model.safetensors";
    EXPECT_THAT(run(quick, "mock-owner/vgg").err, AllOf(HasSubstr("downloading"), HasSubstr("the texture is in")));
    EXPECT_THAT(run(quick, "mock-owner/vgg").err, AllOf(Not(HasSubstr("downloading")), HasSubstr("the texture is in")));
    fs::resize_file(cached, 1000);
    EXPECT_THAT(run(quick, "mock-owner/vgg").err, AllOf(HasSubstr("downloading"), HasSubstr("the texture is in")));
    EXPECT_THAT(run(quick, "mock-owner/damaged").err, HasSubstr("does not match the hub's SHA-256"));
    EXPECT_FALSE(fs::exists(folder / "cache/nodulekit/mock-owner/damaged/model.safetensors"));
    EXPECT_THAT(run(quick, "mock-owner/absent").err, HasSubstr("answered 404"));
}

TEST_F(Textures, ShareTheHubWithRetinanet) {
    ASSERT_EQ(nodulekit({"phantom", "--out", folder / "scans", "--count=1", "--scale=0.5", "--format=case"}).status, 0);
    const Finished done =
        nodulekit({"detect", folder / "scans", "--out", folder / "found", "--model", "MONAI/lung_nodule_ct_detection"},
                  on_mock_hub(source_folder() / "tests/support/state_dict.pt"));
    EXPECT_EQ(done.status, 1);
    EXPECT_THAT(done.err, AllOf(HasSubstr("models/model.pt"), HasSubstr("not the weights of MONAI's")));
}

}  // namespace
}  // namespace nodulekit::test
