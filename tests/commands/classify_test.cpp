#include "nodulekit/base/random.h"
#include "nodulekit/base/table.h"
#include "nodulekit/base/text.h"
#include "nodulekit/data/case_file.h"
#include "nodulekit/detect/model.h"
#include "nodulekit/imaging/raster_file.h"
#include "nodulekit/pipeline/crops.h"
#include "pipeline/regions.h"
#include "support/dicom_writer.h"

namespace nodulekit::test {
namespace {

/// A bright disc on noise; the malignant ones are larger.
Raster disc_picture(bool malignant, Random random) {
    Raster picture(80, 80);
    Box{{}, {80, 80, 1}}.for_each([&](const Index& i) {
        const bool inside = std::hypot(i.x - 40, i.y - 40) < (malignant ? 25 : 12);
        std::fill_n(&picture.bytes[picture.offset(i.x, i.y)], 3, (inside ? 150 : 20) + random.below(80));
    });
    return picture;
}

CtVolume ball_scan(double diameter_mm, double spacing_mm) {
    const auto side = static_cast<int>(40 / spacing_mm);
    CtVolume hu(Grid::centred({side, side, 5}, {}, {{{spacing_mm, 0, 0}, {0, spacing_mm, 0}, {0, 0, 2}}}));
    hu.grid().box().for_each(
        [&](const Index& i) { hu[i] = Nodule{{}, diameter_mm}.contains(hu.grid().to_world(i)) ? 40 : -850; });
    return hu;
}

std::vector<double> numbers_in(const fs::path& table, const std::string& column) {
    std::vector<double> values;
    read_table(table, {{column}}, [&](const TableRow& row) { values.push_back(row.number(0)); });
    return values;
}

class Classify : public testing::Test {
protected:
    void SetUp() override {
        std::string labels = "file,label,patient_id\n";
        for (std::uint64_t i = 0; i < 24; ++i) {
            write_png(disc_picture(i % 2 == 1, {i}), folder / std::format("pictures/{:02}.png", i));
            labels += std::format("{:02}.png,{},p{}\n", i, i % 2 == 1 ? "Malignant" : "benign", i / 2);
        }
        std::ignore = folder.file("pictures/labels.csv", labels);
        std::ignore =
            folder.file("small.toml",
                        std::format("extends = '{}'\ninput.size = 75\ntrain.max_steps = 60\ntrain.learning_rate = 0.01",
                                    (source_folder() / "configs/classify/bn-prelu.toml").string()));
    }

    [[nodiscard]] Finished train_on(const std::string& data, std::vector<std::string> more = {}) const {
        more.insert(more.begin(), {"classify", "train", "--config", folder / "small.toml", "--data", folder / data,
                                   "--out", folder / "model"});
        return nodulekit(more);
    }

    [[nodiscard]] Finished predict(std::vector<std::string> more) const {
        more.insert(more.begin(),
                    {"classify", "predict", "--model", folder / "model", "--out", folder / "out.csv", "--force"});
        return nodulekit(more);
    }

    Scratch folder;
};

TEST_F(Classify, LearnsPicturesAndPredictsThoseThatCanBeRead) {
    ASSERT_EQ(train_on("pictures").status, 0);
    EXPECT_THAT(train_on("pictures").err, HasSubstr("--resume"));
    EXPECT_THAT(train_on("pictures", {"--resume"}).err, HasSubstr("already complete"));
    write_png(resized(disc_picture(false, {100}), 200, 200), folder / "new/a.png");
    write_png(disc_picture(true, {101}), folder / "new/b.PNG");
    std::ignore = folder.file("new/c.png", contents(folder / "new/a.png").substr(0, 300));
    const Finished done = predict({folder / "new"});
    EXPECT_EQ(done.status, 1);
    EXPECT_THAT(done.err, HasSubstr("c.png: is no PNG"));
    EXPECT_THAT(numbers_in(folder / "out.csv", "malignancy"), ElementsAre(testing::Lt(0.2), testing::Gt(0.8)));
    EXPECT_THAT(predict({folder / "new", "--findings", folder / "x.csv"}).err, HasSubstr("learnt from pictures"));
    EXPECT_THAT(nodulekit({"detect", folder / "new", "--model", folder / "model", "--out", folder / "found"}).status,
                testing::Ne(0));
}

TEST_F(Classify, NamesWhatIsWrongWithItsInput) {
    const auto error_with = [&](const std::string& rows) {
        return train_on("pictures", {"--labels", folder.file("bad.csv", "file,label\n00.png,0\n" + rows)}).err;
    };
    EXPECT_THAT(error_with("01.png,unsure"), AllOf(HasSubstr("bad.csv: line 3"), HasSubstr("'unsure' is unknown")));
    EXPECT_THAT(error_with("gone.png,1"), HasSubstr("gone.png"));
    EXPECT_THAT(error_with("labels.csv,1"), HasSubstr("labels.csv: is no PNG"));
    EXPECT_THAT(error_with("00.png,1"), HasSubstr("listed twice"));
    EXPECT_THAT(error_with("02.png,0"), HasSubstr("2 benign and 0 malignant"));
    EXPECT_THAT(train_on("pictures", {"--set", "input.diameter=true"}).err, HasSubstr("has no diameter_mm"));
    const fs::path sized = folder.file("sized.csv", "file,label,diameter_mm\n00.png,0,5\n01.png,1,9\n");
    EXPECT_THAT(train_on("pictures", {"--labels", sized, "--set", "input.diameter=true"}).err,
                HasSubstr("could not be used"));
    EXPECT_THAT(train_on("pictures", {"--set", "mining.rounds=2"}).err, HasSubstr("unknown config key"));
    EXPECT_THAT(train_on("pictures", {"--set", "input.size=20"}).err, HasSubstr("too small"));
    EXPECT_THAT(nodulekit({"classify", "predict", folder / "pictures", "--model", bundled_model()}).err,
                HasSubstr("'method' is 'scout'"));
}

TEST_F(Classify, ComparesOnFoldsThatKeepPatientsApartAndTrainsEachOnce) {
    std::ignore = folder.file("relu.toml", "extends = 'small.toml'\nnetwork.unit = 'relu'");
    const fs::path study = folder.file("study.csv", "table,config\na,relu.toml\na,small.toml\nb|c,small.toml");
    const std::vector<std::string> command{"classify", "compare",        study,      "--data", folder / "pictures",
                                           "--out",    folder / "study", "--folds=2"};
    const Finished first = nodulekit(command);
    ASSERT_EQ(first.status, 0) << first.err;
    EXPECT_THAT(first.out, AllOf(HasSubstr("24 regions of 12 patients"), HasSubstr("b\\|c")));
    EXPECT_THAT(numbers_in(folder / "study/tables.csv", "auc"), AllOf(SizeIs(3), testing::Each(testing::Gt(0.95))));
    EXPECT_THAT(contents(folder / "study/roc-a.svg"), HasSubstr("relu: AUC"));
    std::vector<std::size_t> tested;
    for (const fs::directory_entry& run : fs::directory_iterator(folder / "study/runs/small")) {
        const std::vector<std::string> files = read_list(run.path() / "predictions.csv", "region");
        tested.push_back(files.size());
        for (std::size_t i = 0; i + 1 < files.size(); i += 2) {
            EXPECT_EQ(std::stoi(files[i]) / 2, std::stoi(files[i + 1]) / 2);
        }
    }
    EXPECT_THAT(tested, ElementsAre(12, 12));
    const Finished again = nodulekit(command);
    EXPECT_EQ(again.out, first.out);
    EXPECT_THAT(again.err, Not(HasSubstr("training")));
}

TEST_F(Classify, ReadsCbisDdsmWhoseFilesAreRenamedAndSwapped) {
    std::string table = "patient_id,pathology,image file path,cropped image file path,ROI mask file path\n";
    for (const int i : {0, 1}) {
        const std::string lesion = std::format("Mass-Training_P_0000{}_LEFT_CC_1", i);
        const Raster picture = disc_picture(i == 1, {0});
        std::vector<std::uint16_t> pixels(picture.bytes.size() / 3);
        for (std::size_t place = 0; place < pixels.size(); ++place) {
            pixels[place] = static_cast<std::uint16_t>(257 * picture.bytes[3 * place]);
        }
        write_dicom_picture(
            pixels, 80, folder / "cbis/CBIS-DDSM" / lesion / "study/ROI mask images" / std::format("1-{}.dcm", 1 + i));
        write_dicom_picture(
            {0, 65535, 0, 0}, 2,
            folder / "cbis/CBIS-DDSM" / lesion / "study/ROI mask images" / std::format("1-{}.dcm", 2 - i));
        table += std::format("P_0000{0},{1},x.dcm,\"{2}/1.2/1.3/000000.dcm\n\",\"{2}/1.2/1.3/000001.dcm\n\"\n", i,
                             i == 1 ? "MALIGNANT" : "BENIGN_WITHOUT_CALLBACK", lesion);
    }
    Config config;
    config.set("input.size=80");
    const std::vector<Region> regions =
        read_regions({folder / "cbis", {folder.file("mass.csv", table)}}, RegionShape(config));
    ASSERT_THAT(regions, SizeIs(2));
    for (const Region& region : regions) {
        EXPECT_EQ(region.malignant, &region == &regions.back());
        EXPECT_TRUE(region.picture == disc_picture(region.malignant, {0}));
    }
}

TEST(Regions, KeepTheirPhysicalScale) {
    Config config;
    const RegionShape shape(config);
    for (const double spacing_mm : {0.45, 0.9}) {
        for (const double diameter_mm : {8.0, 18.0}) {
            const Raster picture = cut_region(ball_scan(diameter_mm, spacing_mm), {}, shape);
            double pixels = 0;
            for (std::size_t i = 0; i < picture.bytes.size(); i += 3) {
                pixels += picture.bytes[i] > 108 ? 1 : 0;
            }
            EXPECT_NEAR(2 * std::sqrt(pixels / std::numbers::pi) * shape.field_mm / shape.side, diameter_mm, 0.4);
        }
    }
}

TEST_F(Classify, LearnsRatedCropsAndClassifiesFindings) {
    std::vector<NoduleCrop> crops;
    for (int i = 0; i < 10; ++i) {
        const double diameter_mm = 4.0 + 1.6 * i;
        CtVolume hu = ball_scan(diameter_mm, 0.8);
        Mask outline(hu.grid(), 1);
        crops.push_back({std::to_string(i),
                         static_cast<std::uint32_t>(i),
                         -1,
                         {{}, diameter_mm},
                         std::move(hu),
                         std::move(outline),
                         std::nullopt,
                         1 + i / 2});
    }
    pack_crops(crops, folder / "crops.safetensors");
    const Finished trained = train_on("crops.safetensors", {"--set", "input.diameter=true"});
    EXPECT_THAT(trained.err, HasSubstr("8 regions, 4 of them malignant"));
    for (const auto& [id, diameter_mm] : {std::pair{"large", 17.0}, {"small", 5.0}}) {
        CtVolume hu = ball_scan(diameter_mm, 0.6);
        Mask lungs(hu.grid(), left_lung);
        save_case({id, 0, std::move(hu), std::move(lungs)}, folder / "scans" / (std::string(id) + ".safetensors"));
    }
    const auto predict_rows = [&](const std::string& rows) {
        return predict(
            {folder / "scans", "--findings",
             folder.file("findings.csv", "seriesuid,coordX,coordY,coordZ,probability,diameter_mm\n" + rows)});
    };
    const Finished done = predict_rows("large,0,0,0,0.9,17\nsmall,0,0,0,0.9,5\nabsent,0,0,0,0.9,5");
    EXPECT_EQ(done.status, 1);
    EXPECT_THAT(done.err, HasSubstr("absent: is not among the scans"));
    EXPECT_THAT(numbers_in(folder / "out.csv", "malignancy"), ElementsAre(testing::Gt(0.8), testing::Lt(0.2)));
    EXPECT_THAT(predict_rows("large,0,0,90,0.9,17").err, HasSubstr("outside the scan"));
    EXPECT_THAT(predict_rows("large,0,0,0,0.9,").err, HasSubstr("needs each finding's diameter_mm"));
}

}  // namespace
}  // namespace nodulekit::test
