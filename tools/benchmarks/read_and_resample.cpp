// Prints the seconds that it takes to read a DICOM series and resample it to 1 mm, for scripts/bench.py.

#include <iostream>

#include "nodulekit/base/progress.h"
#include "nodulekit/geometry/resample.h"
#include "nodulekit/imaging/dicom.h"

int main(int count, char** arguments) {
    using namespace nodulekit;
    try {
        const Stopwatch clock;
        const DicomIndex index = index_dicom(list_files(count > 1 ? arguments[1] : "."));
        const CtVolume scan = align_to_patient(read_dicom(index.series.at(0)).hu);
        const CtVolume even = resample(scan, scan.grid().aligned_cover({1, 1, 1}), air_hu);
        std::cout << clock.seconds() << '\n';
        return 0;
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
