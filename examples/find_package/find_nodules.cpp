#include <nodulekit/pipeline/detect.h>

#include <iostream>

int main(int count, char** arguments) {
    const nodulekit::DetectOptions options{.inputs = {arguments + 1, arguments + count}, .out = "results"};
    const auto outcomes = nodulekit::detect(options, [](const nodulekit::ScanResult& scan) {
        for (const nodulekit::ReportedFinding& nodule : scan.over_threshold()) {
            std::cout << scan.id << ": " << nodule.diameter_mm << " mm in the " << nodule.lung() << " lung\n";
        }
    });
    return nodulekit::none_failed(outcomes) ? 0 : 1;
}
