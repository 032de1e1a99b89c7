#include <regex>

#include "nodulekit/base/config.h"
#include "support/support.h"

namespace nodulekit::test {

TEST(Manual, IsThePageInTheDocs) {
    EXPECT_EQ(nodulekit({"manual"}).out, contents(source_folder() / "docs/commands.md"))
        << "run: nodulekit manual >docs/commands.md";
}

TEST(Manual, LinksLeadToPagesAndHeadings) {
    std::vector<fs::path> pages = list_files(source_folder() / "docs");
    std::erase_if(pages, [](const fs::path& file) { return file.extension() != ".md"; });
    pages.insert(pages.end(), {source_folder() / "README.md", source_folder() / "data/README.md"});
    const std::regex link(R"(\]\(([^):#]*)(?:#([^)]*))?\))");
    for (const fs::path& page : pages) {
        const std::string text = contents(page);
        for (std::sregex_iterator found(text.begin(), text.end(), link); found != std::sregex_iterator(); ++found) {
            const fs::path target = found->length(1) > 0 ? page.parent_path() / found->str(1) : page;
            ASSERT_TRUE(fs::exists(target)) << page << found->str();
            if (found->length(2) > 0) {
                const std::regex heading("# " + std::regex_replace(found->str(2), std::regex("-"), "[ -]") + "\n",
                                         std::regex::icase);
                EXPECT_TRUE(std::regex_search(std::regex_replace(contents(target), std::regex("[',.`]"), ""), heading))
                    << page << found->str();
            }
        }
    }
}

TEST(Completion, OffersCommandsOptionsAndChoices) {
    const auto offered = [](std::vector<std::string> words) {
        words.insert(words.begin(), "complete");
        return nodulekit(words).out;
    };
    EXPECT_EQ(offered({"eval"}), "evaluate\nevaluate-outlines\n");
    EXPECT_EQ(offered({"classify", ""}), "train\npredict\ncompare\n");
    EXPECT_EQ(offered({"classify", "train", "--res"}), "--resume\n");
    EXPECT_EQ(offered({"detect", "scan", "--export", "s"}), "seg\nsr\nslicer\n");
    EXPECT_EQ(offered({"detect", "--precision", "="}), "auto\nbf16\nfp32\n");
    EXPECT_EQ(offered({"crossval", "--config", "=", "ablations/y"}), "ablations/yolo2d-plain\n");
    EXPECT_EQ(offered({"detect", "--out", ""}), "");
    EXPECT_EQ(offered({"detect", "--force", ""}), "");
}

TEST(BundledConfigs, AreNamedWithoutAnEndingAndNeverStandInForAFile) {
    const Scratch folder;
    fs::create_directories(folder / "scout");
    const Config own = Config::from_file(folder.file("mine.toml", "extends = 'scout'\ntrain.max_steps = 7"));
    EXPECT_EQ(std::get<std::string>(own.values().at("method")), "scout");
    EXPECT_EQ(std::get<double>(own.values().at("train.max_steps")), 7);
    EXPECT_THAT(error_of([] { Config::from_file("scuot"); }), HasSubstr("did you mean 'scout'"));
    EXPECT_THAT(error_of([&] { Config::from_file(folder.file("loud.toml", "extends = 'MOMENTS'")); }),
                HasSubstr("loud.toml: MOMENTS: is neither a file nor a bundled config; did you mean 'moments'"));
    EXPECT_THAT(error_of([&] { Config::from_file(folder.file("blank.toml", "extends = ''")); }),
                HasSubstr("must name a config"));
    EXPECT_THAT(error_of([] { Config::from_file("scout.toml"); }), HasSubstr("No such file"));
    const fs::path plain = folder.file("rpn", "method = 'mine'");
    EXPECT_EQ(find_config("rpn", folder / ""), plain);
}

}  // namespace nodulekit::test
