// Seeded mutation of the files that our own parsers read. Each must be read or refused with an Error: never a crash, a
// hang or another exception. scripts/fuzz runs many more rounds, under the sanitizers.

#include "inputs/reading.h"
#include "nodulekit/base/log.h"
#include "nodulekit/data/case_file.h"
#include "nodulekit/data/tables.h"
#include "nodulekit/detect/model.h"
#include "nodulekit/detect/tiling.h"
#include "nodulekit/imaging/lidc_xml.h"
#include "nodulekit/training/checkpoint.h"
#include "support/lidc_samples.h"

namespace nodulekit::test {
namespace {

std::uint64_t setting(const char* name, std::uint64_t fallback) {
    const char* value = std::getenv(name);
    return value == nullptr ? fallback : std::stoull(value);
}

/// Changes stay within the first `reach` bytes, where the structure is.
std::string mutated(std::string bytes, std::size_t reach, Random& random) {
    const std::array<std::string, 14> tokens{
        "-1", "0",  "99999999999", "1e308", "1e-30", "nan", "\"",
        ",",  "\n", "[[[[",        "null",  "\\",    "<",   std::string(4, '\xFF')};
    for (std::size_t edits = 1 + random.below(3); edits > 0 && !bytes.empty(); --edits) {
        const std::size_t at = random.below(std::min(reach, bytes.size()));
        const std::string& token = random.pick(tokens);
        const std::size_t digit = std::min(bytes.find_first_of("0123456789", at), bytes.size() - 1);
        switch (random.below(8)) {
            case 0: bytes.resize(at); break;
            case 1: bytes.insert(at, token); break;
            case 2: bytes.erase(at, random.below(12)); break;
            case 3: bytes[at] = static_cast<char>(random.bits()); break;
            case 4: bytes.replace(at, token.size(), token); break;
            case 5: bytes.replace(digit, token.size(), token); break;
            default: bytes[digit] = static_cast<char>('0' + random.below(10));
        }
    }
    return bytes;
}

void fuzz(const Scratch& folder, const fs::path& name, std::size_t reach,
          const std::function<void(const fs::path&)>& read) {
    log::set_level(log::Level::error);
    const std::string original = contents(folder / name);
    read(folder / name);
    int refused = 0;
    for (std::uint64_t round = 0; round < setting("NODULEKIT_FUZZ_ROUNDS", 300); ++round) {
        Random random{setting("NODULEKIT_FUZZ_SEED", 0), round};
        SCOPED_TRACE(round);
        const fs::path path = folder.file(name, mutated(original, reach, random));
        refused += error_of([&] { read(path); }).starts_with("(nothing") ? 0 : 1;
    }
    EXPECT_GT(refused, 0);
}

}  // namespace

TEST(Fuzz, Tables) {
    const Scratch folder;
    std::ignore = folder.file(
        "t.csv", "title\nseriesuid;coordX;coordY;coordZ;diameter_mm\r\n\"a\"\"b\";1,5;2;3;4\n\nc;-1e2;2;3;-1\n");
    fuzz(folder, "t.csv", 999, [](const fs::path& path) {
        read_series_list(path);
        read_annotations(path);
    });
}

TEST(Fuzz, Configs) {
    const Scratch folder;
    fs::copy(source_folder() / "configs/scout.toml", folder / "c.toml");
    fuzz(folder, "c.toml", 999, [](const fs::path& path) {
        Config config = Config::from_file(path);
        std::ignore = Schedule(config).learning_rate({1, 1});
        std::ignore = SamplerSettings(config);
    });
}

TEST(Fuzz, PreparedCases) {
    const Scratch folder;
    save_case({"a", 1, speckle(), Mask(speckle().grid(), right_lung), Labels{{{{1, 2, 3}, 4}}, {}}, 3},
              folder / "c.safetensors");
    fuzz(folder, "c.safetensors", 700, [](const fs::path& path) {
        const Case scan = load_case(path);
        resample(scan.hu, search_grid(scan, 4, 8), air_hu);
    });
}

TEST(Fuzz, ModelsAndCheckpoints) {
    const Scratch folder;
    const StoredTensors tensors{{"a", {ElementType::f32, {2, 2}, std::make_shared<std::array<float, 4>>()}}};
    Model model{{}, tensors};
    model.info.config = Config({{"method", std::string("scout")}, {"widths", std::vector{1.0, 2.0}}});
    for (const fs::path name : {model_info_file, model_weights_file}) {
        model.save(folder / "model");
        fuzz(folder, "model" / name, 999, [](const fs::path& path) { Model::open(path.parent_path()); });
    }
    Checkpoint checkpoint;
    checkpoint.hard_negatives = {{0, {}}};
    checkpoint.tensors = tensors;
    checkpoint.save(folder / "last");
    fuzz(folder, "last", 999, [](const fs::path& path) { Checkpoint::open(path, 1); });
}

TEST(Fuzz, LidcXml) {
    const Scratch folder;
    std::ignore = folder.file("a.xml", lidc_xml());
    fuzz(folder, "a.xml", 9999, [](const fs::path& path) {
        const lidc::SliceGeometry geometry{
            [](const lidc::Contour& c) { return WorldPoint{0, 0, c.z_mm}; }, {1, 0, 0}, {0, 1, 0}, 2};
        const lidc::Reading reading = lidc::read_xml(path).value_or(lidc::Reading{});
        lidc::consensus(reading, geometry, 3);
        lidc::drawings(reading, geometry, Grid::aligned({48, 40, 12}, {}, {1, 1, 100}));
    });
}

TEST(Fuzz, SeriesAssembly) {
    const Scratch folder;
    const CtVolume small = crop(speckle(), {{}, {16, 16, 5}});
    write_series(small, folder / "scan", [](int /*z*/, SliceFile& slice) { slice.syntax = Syntax::implicit_little; });
    write_multi_frame(small, folder / "frames/all.dcm");
    for (const auto& [name, reach] :
         {std::pair<const char*, std::size_t>{"scan/4.dcm", 900}, {"frames/all.dcm", 1800}}) {
        fuzz(folder, name, reach, [](const fs::path& path) {
            const DicomIndex index = index_dicom(list_files(path.parent_path()));
            for (const DicomSeries& series : index.series) {
                read_dicom(series);
            }
        });
    }
}

}  // namespace nodulekit::test
