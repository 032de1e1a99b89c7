#include "nodulekit/data/tables.h"
#include "nodulekit/imaging/image_file.h"
#include "support/support.h"

namespace nodulekit::test {
namespace {

constexpr std::string_view awkward_id = "<b onclick=\"x\">a & b #1%";

/// What `script` leaves in the title of the page, once headless Chromium has loaded it.
std::string title_after(const Scratch& folder, const fs::path& page, const std::string& script) {
    const fs::path copy =
        folder.file("copy.html", contents(page) + "<script>onload = async () => {" + script + "}</script>");
    const std::string dom =
        shell(std::format("timeout 100 chromium --headless --no-sandbox --disable-gpu --disable-background-networking "
                          "--user-data-dir='{}' --virtual-time-budget=9000 --dump-dom 'file://{}'",
                          (folder / "profile").string(), copy.string()))
            .out;
    const std::size_t start = dom.find("<title>");
    return start == std::string::npos ? "(no page)" : dom.substr(start + 7, dom.find("</title>") - start - 7);
}

class Pages : public testing::Test {
protected:
    void SetUp() override {
        write_image_file(phantom.scan.hu, folder / "in" / std::format("{}.nrrd", awkward_id));
        std::ignore = folder.file("in/<i>broken.nii", "damaged");
        ASSERT_EQ(nodulekit({"detect", folder / "in", "--out", folder / "out"}).status, 1);
    }

    [[nodiscard]] fs::path page() const { return folder / "out" / (file_name_for(awkward_id) + ".report.html"); }

    Scratch folder;
    Phantom phantom = small_phantom();
};

TEST_F(Pages, LoadNothingAndKeepNamesAsText) {
    for (const fs::path& path : {page(), folder / "out/index.html"}) {
        const std::string html = contents(path);
        EXPECT_THAT(html, HasSubstr("&#60;b onclick=&#34;x&#34;&#62;a &#38; b #1%"));
        for (const char* forbidden : {"<b onclick", "<i>", "http:", "https:", " src="}) {
            EXPECT_FALSE(html.contains(forbidden)) << forbidden;
        }
    }
    EXPECT_THAT(contents(folder / "out/index.html"),
                AllOf(HasSubstr("href='%3Cb%20onclick%3D%22x%22%3Ea%20%26%20b%20%231%2525.report.html'"),
                      HasSubstr("1 not searched"), HasSubstr("header is damaged")));
}

TEST_F(Pages, WorkInChromium) {
    if (shell("command -v chromium").status != 0) {
        GTEST_SKIP() << "needs chromium";
    }
    EXPECT_EQ(title_after(folder, page(), R"js(
        const faults = [];
        const check = (holds, name) => holds || faults.push(name);
        const stacks = [...document.querySelectorAll('.stack')];
        const shown = stack => [...stack.querySelectorAll('.frame')].filter(frame => frame.offsetHeight > 0);
        check(stacks.length >= 13, 'three planes for each finding');
        for (const stack of stacks) {
            const [first] = shown(stack);
            const picture = new Image();
            await new Promise(done => { picture.onload = picture.onerror = done; picture.src = first.querySelector('image').href.baseVal; });
            check(picture.naturalWidth >= 96, 'picture');
            check(first.querySelector('path').getBBox().width > 1, 'outline');
            const slider = stack.querySelector('input');
            slider.value = 0;
            slider.dispatchEvent(new Event('input'));
            check(shown(stack).length === 1 && shown(stack)[0] === stack.firstElementChild, 'slider');
            stack.click();
            stack.dispatchEvent(new WheelEvent('wheel', {deltaY: 100}));
            check(shown(stack)[0] === stack.children[1], 'wheel');
        }
        document.getElementById('outlines').click();
        check(getComputedStyle(document.querySelector('path')).display === 'none', 'hiding outlines');
        check(document.querySelector('h1').children.length === 0, 'name as text');
        document.title = 'faults: [' + faults + ']';
    )js"),
              "faults: []");
}

TEST_F(Pages, EvaluateShowsTheMistakes) {
    const Nodule unmarked{phantom.scan.hu.grid().centre(), 3.25};
    const std::string nodules =
        std::format("{}\n{}", annotations_header, annotation_rows(awkward_id, {phantom.nodules[0].nodule, unmarked}));
    const Finished run =
        nodulekit({"evaluate", folder / "out/findings.csv", "--annotations", folder.file("n.csv", nodules), "--series",
                   folder.file("s.csv", series_list_text({std::string(awkward_id)})), "--out", folder / "score",
                   "--scans", folder / "in"});
    ASSERT_EQ(run.status, 0) << run.err;
    const std::string html = contents(folder / "score/mistakes.html");
    for (const char* expected : {"No mark; 3.2 mm", "False positives: ", "Probability ", "data:image/jpeg"}) {
        EXPECT_THAT(html, HasSubstr(expected)) << expected;
    }
    EXPECT_FALSE(html.contains("was not given"));
}

}  // namespace
}  // namespace nodulekit::test
