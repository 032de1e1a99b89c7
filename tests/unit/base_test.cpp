#include "nodulekit/base/config.h"
#include "nodulekit/base/memory.h"
#include "nodulekit/base/parallel.h"
#include "nodulekit/base/plot.h"
#include "nodulekit/base/tensor_file.h"
#include "support/support.h"

namespace nodulekit::test {

TEST(Config, DefaultsThenParentThenFileThenFlags) {
    const Scratch folder;
    std::ignore = folder.file("parent.toml", "[train]\na = 1\nb = 1\nc = 1\n");
    Config config = Config::from_file(folder.file("child.toml",
                                                  "\xEF\xBB\xBF"
                                                  "extends = 'parent.toml'\r\n[train]\r\nb = 2\r\nc = 2\r\n"));
    config.set("train.c=3");
    config.set("name=some/path with spaces");
    const auto value = [&](const char* key) { return config.integer(key, 9, {0, 9}); };
    EXPECT_THAT((std::array{value("train.a"), value("train.b"), value("train.c"), value("train.d")}),
                ElementsAre(1, 2, 3, 9));
    EXPECT_EQ(config.text("name", ""), "some/path with spaces");
    EXPECT_EQ(config.values().size(), 5) << "the effective config includes defaults";
}

TEST(Config, SuggestsTheNearestKey) {
    for (const char* mistake : {"train.max_step=1", "max_steps=1"}) {
        Config config;
        config.set(mistake);
        config.integer("train.max_steps", 1, {0, 9});
        config.integer("mining.rounds", 1, {0, 9});
        EXPECT_THAT(error_of([&] { config.reject_unread_keys(); }), HasSubstr("did you mean 'train.max_steps'?"));
    }
}

TEST(Config, NamesTheKeyOfABadValue) {
    for (const auto& [setting, cause] : {std::pair{"n=10", "between 0 and 9"},
                                         {"n=1.5", "whole number"},
                                         {"n=nan", "between"},
                                         {"n=many", "whole number"}}) {
        Config config;
        config.set(setting);
        EXPECT_THAT(error_of([&] { config.integer("n", 1, {0, 9}); }), AllOf(HasSubstr("'n'"), HasSubstr(cause)));
    }
    const Scratch folder;
    EXPECT_THAT(error_of([&] { Config::from_file(folder.file("a.toml", "x = 1\ny =\n")); }),
                HasSubstr("a.toml: line 2"));
    EXPECT_THAT(error_of([&] { Config::from_file(folder.file("b.toml", "extends = 'b.toml'")); }), HasSubstr("circle"));
}

TEST(Files, AFailedWriteKeepsTheOldFileAndLeavesNothing) {
    const Scratch folder;
    const fs::path path = folder.file("result.csv", "old");
    const auto fail_halfway = [](const fs::path& staged) {
        write_file(staged, "half");
        throw Error("disk full");
    };
    EXPECT_EQ(error_of([&] { write_through(path, fail_halfway); }), "disk full");
    EXPECT_EQ(contents(path), "old");
    EXPECT_EQ(std::distance(fs::directory_iterator(path.parent_path()), {}), 1);
}

TEST(Files, AnIdCannotLeaveItsFolder) {
    EXPECT_EQ(file_name_for("../a/b"), "%2E.%2Fa%2Fb");
    EXPECT_EQ(file_name_for("1.2.840 é"), "1.2.840 é");
}

TEST(Files, ListingSurvivesALinkLoop) {
    const Scratch folder;
    const fs::path file = folder.file("a/scan", "x");
    std::ignore = folder.file("a/._scan", "x");
    fs::create_directory_symlink(folder / "a", folder / "a/again");
    EXPECT_THAT(list_files(folder / "a"), ElementsAre(file));
}

TEST(Files, OneWriterHoldsAFolder) {
    const Scratch folder;
    const FolderLock first(folder / "out");
    EXPECT_THAT(error_of([&] { const FolderLock second(folder / "out"); }), HasSubstr("another nodulekit process"));
}

TEST(Parallel, ReportsTheFirstFailure) {
    const auto work = [](int i) {
        if (i % 10 == 7) {
            throw Error("item {}", i);
        }
    };
    EXPECT_EQ(error_of([&] { parallel_for(100, work); }), "item 7");
}

TEST(TensorFile, WritesThePublishedLayout) {
    const Scratch folder;
    const std::shared_ptr<std::array<std::int16_t, 2>> values =
        std::make_shared<std::array<std::int16_t, 2>>(std::array<std::int16_t, 2>{1, -2});
    TensorFile{{{"a", {ElementType::i16, {2}, values}}}, {}}.save(folder / "t");
    const std::string header = R"({"a":{"data_offsets":[0,4],"dtype":"I16","shape":[2]}}  )";
    EXPECT_EQ(contents(folder / "t"), std::string("\x38\0\0\0\0\0\0\0", 8) + header + std::string("\1\0\xFE\xFF", 4));
    EXPECT_EQ(static_cast<std::int16_t*>(TensorFile::open(folder / "t").tensors.at("a").data.get())[1], -2);
    fs::resize_file(folder / "t", fs::file_size(folder / "t") - 1);
    EXPECT_THAT(error_of([&] { TensorFile::open(folder / "t"); }), HasSubstr("ends before its data"));
}

TEST(TensorFile, ReadsAFileWhoseHeaderIsNotPadded) {
    const Scratch folder;
    const std::string header = R"({"a":{"data_offsets":[0,4],"dtype":"F32","shape":[1]}} )";
    const fs::path path =
        folder.file("t", std::string("\x37\0\0\0\0\0\0\0", 8) + header + std::string("\0\0\x80\x3F", 4));
    const StoredTensor tensor = TensorFile::open(path).tensors.at("a");
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(tensor.data.get()) % sizeof(float), 0);
    EXPECT_EQ(*static_cast<float*>(tensor.data.get()), 1);
}

TEST(Plot, ANameStaysText) {
    const Axis axis{"", ticks_up_to(1)};
    EXPECT_THAT(axis.ticks, Pointwise(DoubleNear(1e-9), {0.0, 0.2, 0.4, 0.6, 0.8, 1.0}));
    EXPECT_THAT(plot_svg("", axis, axis, {{"<script>&", {0, 1}, {0, 1}}}),
                AllOf(Not(HasSubstr("<script")), HasSubstr("&#60;script&#62;&#38;")));
}

TEST(Memory, AlignedBlocksOfOneSizeAreUsedAgain) {
    std::set<void*> blocks;
    std::vector<std::string> small_things;
    small_things.reserve(50);
    for (int i = 0; i < 50; ++i) {
        void* block = allocate_aligned(100'000);
        EXPECT_EQ(reinterpret_cast<std::uintptr_t>(block) % 64, 0);
        blocks.insert(block);
        small_things.emplace_back(20, 'x');
        free_aligned(block);
    }
    EXPECT_LE(blocks.size(), 5);
}

}  // namespace nodulekit::test
