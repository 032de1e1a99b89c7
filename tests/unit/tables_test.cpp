#include "nodulekit/data/tables.h"

#include "nodulekit/base/table.h"
#include "support/support.h"

namespace nodulekit::test {

TEST(Tables, ReadTheSameHoweverTheyWereSaved) {
    const Scratch folder;
    for (const std::string_view text : {
             "seriesuid,coordX,coordY,coordZ,diameter_mm\na,1.5,-2,3,4.25\nb,0,0,0,-1\n",
             "\xEF\xBB\xBFseriesuid,coordX,coordY,coordZ,diameter_mm\r\na,1.5,-2,3,4.25\r\nb,0,0,0,-1",
             "seriesuid,coordX,coordY,coordZ,diameter_mm\ra,1.5,-2,3,4.25\rb,0,0,0,-1\r",
             "sep=;\nseriesuid;coordX;coordY;coordZ;diameter_mm\na;1,5;-2;3;4,25\nb;0;0;0;-1\n",
             "seriesuid\tcoordX\tcoordY\tcoordZ\tdiameter_mm\na\t1.5\t-2\t3\t4.25\nb\t0\t0\t0\t-1\n",
             "\"seriesuid\",\"coordX\",coordY,coordZ,diameter_mm,note\n\"a\",\"1,5\",-2,3,4.25,\"x, "
             "\"\"y\"\"\nz\"\nb,0,0,0,-1,\n",
             "Diameter (mm), COORDZ ,coord_y,Coord X,SeriesUID\n4.25, 3, -2, +15e-1, a\n-1,0,0,0,b\n",
             "Nodules, as of "
             "May\n\nseriesuid,coordX,coordY,coordZ,diameter_mm\n,,,,\na,1.5,-2,3,4.25,,\n\nb,0,0,0,-1\n",
             "seriesuid,coordX,coordY,coordZ,diameter_mm\nb,0,0,0,-1\n\xEF\xBB\xBFseriesuid,coordY,coordX,coordZ,"
             "diameter_mm\na,-2,1.5,3,4.25\n",
             ",seriesuid,coordX,coordY,coordZ,diameter_mm\n0,a,1.5,-2,3,4.25\n1,b,0,0,0,-1\n",
         }) {
        SCOPED_TRACE(text);
        const auto table = read_annotations(folder.file("t.csv", text));
        ASSERT_THAT(table, SizeIs(2));
        ASSERT_THAT(table.at("a"), SizeIs(1));
        EXPECT_EQ(table.at("a")[0].centre, (WorldPoint{1.5, -2, 3}));
        EXPECT_EQ(table.at("a")[0].diameter_mm, 4.25);
        EXPECT_EQ(table.at("b")[0].radius_mm(), 5);
    }
}

TEST(Tables, NameTheLineAndTheCause) {
    const Scratch folder;
    const std::string header = "seriesuid,coordX,coordY,coordZ,probability\n";
    for (const auto& entry : std::map<std::string, std::string>{
             {header + "a,1,2,3,0.5\na,1,5,2,3,0,5\n", "line 3: 7 cells under a header of 5"},
             {header + "a,1,2,3,nan\n", "line 2: 'probability' is 'nan'"},
             {header + "a,\"1,234\",2,3,1\n", "line 2: 'coordX' is '1,234'"},
             {header + "\n\na,1,2\n", "line 4: 'coordZ' is empty"},
             {header + "\"a,1,2,3,1\nb,1,2,3,1\n", "line 2: a quote is opened"},
             {"seriesuid,coordX,coordY,coordZ\n", "no header row names probability"},
             {"seriesuid,coordX,coordX,coordY,coordZ,probability\n", "two columns are named 'coordX'"},
             {std::string("\xFF\xFEs\0e\0", 6), "is not UTF-8 text"},
         }) {
        EXPECT_THAT(error_of([&] { read_findings(folder.file("t.csv", entry.first)); }),
                    HasSubstr("t.csv: " + entry.second));
    }
}

TEST(Tables, RefuseAHugeFileWithoutReadingIt) {
    const Scratch folder;
    fs::resize_file(folder.file("t.csv", ""), max_table_bytes + 1);
    EXPECT_THAT(error_of([&] { read_findings(folder / "t.csv"); }), HasSubstr("limit of 512 MB"));
}

TEST(Tables, ASeriesListMayHaveAHeader) {
    const Scratch folder;
    for (const char* text :
         {"a\nb\n", "\xEF\xBB\xBF\"a\"\r\n\r\nb", "SeriesUID\na\nb\na\n", "n;seriesuid\n1;a\n2;b\n", "a,\nb,\n"}) {
        EXPECT_THAT(read_series_list(folder.file("list.csv", text)), ElementsAre("a", "b")) << text;
    }
}

TEST(Tables, ATitleNeverCountsAsASeries) {
    const Scratch folder;
    EXPECT_THAT(read_series_list(folder.file("s.csv", "sep=,\n1.1\n1.2\n1.3\n")), SizeIs(3));
    EXPECT_THAT(read_series_list(folder.file("s.csv", "seriesuid\nmy scan\n1.1\n1.2\n1.3\n")), SizeIs(4));
    for (const char* text :
         {"Fold 3\n1.1\n1.2\n1.3\n", "SeriesInstanceUID\n1.1\n1.2\n1.3\n", "1.1\n1.2\n1.3\n3 scans\n"}) {
        EXPECT_THAT(error_of([&] { read_series_list(folder.file("s.csv", text)); }),
                    HasSubstr("is unlike the other lines"));
    }
}

TEST(Tables, AnIdStaysTextInASpreadsheetAndReadsBack) {
    const Scratch folder;
    EXPECT_EQ(csv_cell("=1+1"), "'=1+1");
    for (const std::string id : {"=cmd|' /C calc'!A0", "-5", "a,\"b\"", "x;y", "# 3", "'=1"}) {
        const std::string text = std::format("{}\n{}\n", findings_header, finding_row(id, {{1, 2, 3}, 0.5, 4}));
        EXPECT_TRUE(read_findings(folder.file("t.csv", text)).contains(id)) << id;
    }
}

}  // namespace nodulekit::test
