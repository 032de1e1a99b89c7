#include "nodulekit/imaging/image_file.h"

#include <itkMetaImageIO.h>
#include <itkNiftiImageIO.h>
#include <itkNrrdImageIO.h>
#include <nifti1_io.h>

#include <mutex>

#include "imaging/hounsfield.h"
#include "nodulekit/base/error.h"
#include "nodulekit/base/parallel.h"
#include "nodulekit/base/text.h"

namespace nodulekit {
namespace {

using Component = itk::IOComponentEnum;

/// ITK's NRRD and NIfTI libraries keep global state.
std::mutex& header_mutex() {
    static std::mutex mutex;
    return mutex;
}

itk::ImageIOBase::Pointer io_for(const fs::path& path) {
    itk::Object::GlobalWarningDisplayOff();
    nifti_set_debug_level(0);
    const std::string ending = lower_case(path.extension().string());
    itk::ImageIOBase::Pointer io;
    if (ending == ".mhd" || ending == ".mha") {
        io = itk::MetaImageIO::New();
    } else if (ending == ".nrrd" || ending == ".nhdr") {
        io = itk::NrrdImageIO::New();
    } else {
        io = itk::NiftiImageIO::New();
    }
    io->SetFileName(path.string());
    return io;
}

/// ITK's messages span lines and start with an address; their last line holds the cause.
template <class Work>
void calling_itk(std::string_view failure, const Work& work) {
    try {
        work();
    } catch (const itk::ExceptionObject& error) {
        std::string_view cause = split(trim(error.GetDescription()), '\n').back();
        if (const std::size_t address = cause.find("): "); address != std::string_view::npos) {
            cause.remove_prefix(address + 3);
        }
        // "Reason:" quotes whatever errno happened to hold.
        throw Error("{}{}", failure, cause.starts_with("Reason:") ? "" : std::format(" ({})", cause));
    }
}

void read_header(itk::ImageIOBase& io) {
    calling_itk("its header is damaged or of another format", [&] { io.ReadImageInformation(); });
}

Grid grid_of(const itk::ImageIOBase& io) {
    const unsigned dimensions = io.GetNumberOfDimensions();
    if (dimensions < 3) {
        throw UnsuitableScan("is a single slice; a whole CT volume is needed");
    }
    for (unsigned axis = 3; axis < dimensions; ++axis) {
        if (io.GetDimensions(axis) != 1) {
            throw Error("holds {} volumes, where one is needed", io.GetDimensions(axis));
        }
    }
    if (io.GetNumberOfComponents() != 1) {
        throw Error("holds {} values a voxel, where CT has one", io.GetNumberOfComponents());
    }
    const auto extent = [&](unsigned axis) { return static_cast<double>(io.GetDimensions(axis)); };
    const auto step = [&](unsigned axis) {
        const std::vector<double> direction = io.GetDirection(axis);
        return Vector{direction[0], direction[1], direction[2]} * io.GetSpacing(axis);
    };
    return {checked_size(extent(0), extent(1), extent(2)),
            {io.GetOrigin(0), io.GetOrigin(1), io.GetOrigin(2)},
            {step(0), step(1), step(2)}};
}

/// How to turn the bytes of a slice into HU.
struct Encoding {
    Component type;
    double slope = 1;
    double intercept = 0;
};

template <class T>
void convert_as(const void* bytes, const Encoding& encoding, std::span<std::int16_t> hu) {
    const std::span stored(static_cast<const T*>(bytes), hu.size());
    if constexpr (std::is_floating_point_v<T>) {
        if (std::ranges::count_if(stored, [](T value) { return !std::isfinite(value); }) > 0) {
            throw Error("holds NaN or infinite values");
        }
    }
    to_hounsfield(stored, encoding.slope, encoding.intercept, hu.data());
}

void convert(const void* bytes, const Encoding& encoding, std::span<std::int16_t> hu) {
    switch (encoding.type) {
        case Component::UCHAR: convert_as<std::uint8_t>(bytes, encoding, hu); break;
        case Component::CHAR: convert_as<std::int8_t>(bytes, encoding, hu); break;
        case Component::USHORT: convert_as<std::uint16_t>(bytes, encoding, hu); break;
        case Component::SHORT: convert_as<std::int16_t>(bytes, encoding, hu); break;
        case Component::UINT: convert_as<std::uint32_t>(bytes, encoding, hu); break;
        case Component::INT: convert_as<std::int32_t>(bytes, encoding, hu); break;
        case Component::LONG:
        case Component::LONGLONG: convert_as<std::int64_t>(bytes, encoding, hu); break;
        case Component::FLOAT: convert_as<float>(bytes, encoding, hu); break;
        case Component::DOUBLE: convert_as<double>(bytes, encoding, hu); break;
        default: throw Error("its voxel type cannot hold Hounsfield units");
    }
}

Component nifti_component(int datatype) {
    const std::map<int, Component> types{
        {DT_UINT8, Component::UCHAR},    {DT_INT8, Component::CHAR},     {DT_UINT16, Component::USHORT},
        {DT_INT16, Component::SHORT},    {DT_UINT32, Component::UINT},   {DT_INT32, Component::INT},
        {DT_INT64, Component::LONGLONG}, {DT_FLOAT32, Component::FLOAT}, {DT_FLOAT64, Component::DOUBLE}};
    return types.contains(datatype) ? types.at(datatype) : Component::UNKNOWNCOMPONENTTYPE;
}

/// ITK passes over a sheared sform for the qform, which cannot express the shear and so misplaces the slices.
Grid nifti_grid(const nifti_image& header, const Grid& from_itk) {
    if (header.sform_code == 0) {
        return from_itk;
    }
    const auto& ras = header.sto_xyz.m;
    const auto column = [&](int i) { return Vector{-ras[0][i], -ras[1][i], ras[2][i]}; };
    const Grid sform(from_itk.size(), WorldPoint{} + column(3), {column(0), column(1), column(2)});
    return is_sheared(sform) ? sform : from_itk;
}

/// Slice by slice through the NIfTI library, because its whole-image reader, which ITK calls, turns NaN into 0 HU.
CtVolume read_nifti_voxels(const fs::path& path, const Grid& grid) {
    const std::unique_ptr<nifti_image, decltype(&nifti_image_free)> header(nifti_image_read(path.c_str(), 0),
                                                                           nifti_image_free);
    const auto close = [](znzptr* file) { Xznzclose(&file); };
    const std::unique_ptr<znzptr, decltype(close)> file(znzopen(path.c_str(), "rb", 1), close);
    if (!header || !file || znzseek(file.get(), header->iname_offset, SEEK_SET) < 0) {
        throw Error("is not a readable NIfTI file");
    }
    if (header->qform_code == 0 && header->sform_code == 0) {
        throw Error("has neither a qform nor an sform, so left and right and its place in the patient are unknown");
    }
    const bool scaled = std::isnormal(header->scl_slope);
    const Encoding encoding{nifti_component(header->datatype), scaled ? header->scl_slope : 1,
                            scaled ? header->scl_inter : 0};
    CtVolume volume(nifti_grid(*header, grid));
    const std::size_t count = volume.slice(0).size();
    const std::size_t slice_bytes = count * static_cast<std::size_t>(header->nbyper);
    const std::shared_ptr<void> bytes = allocate_bytes(slice_bytes);
    for (int z = 0; z < grid.size().z; ++z) {
        if (znzread(bytes.get(), 1, slice_bytes, file.get()) != slice_bytes) {
            throw Error("is cut short or damaged at slice {} of {}", z + 1, grid.size().z);
        }
        if (header->byteorder != nifti_short_order() && header->swapsize > 1) {
            nifti_swap_Nbytes(count, header->swapsize, bytes.get());
        }
        convert(bytes.get(), encoding, volume.slice(z));
    }
    return volume;
}

bool has_one_voxel_file(const MetaImage& header) {
    const std::string name = header.ElementDataFileName();
    return !name.starts_with("LIST") && !name.contains('%');
}

/// MetaIO would report a missing or short voxel file without its name, and only after allocating for it.
void check_meta_voxel_file(const fs::path& path, itk::MetaImageIO& io) {
    const MetaImage& header = *io.GetMetaImagePointer();
    const std::string name = header.ElementDataFileName();
    const fs::path file = lower_case(name) == "local" ? path : path.parent_path() / name;
    if (!fs::is_regular_file(file)) {
        throw Error("its voxel file {} is missing", file.string());
    }
    if (!header.CompressedData() && std::cmp_less(fs::file_size(file), io.GetImageSizeInBytes())) {
        throw Error("{} is cut short: it has {} bytes, and the header promises {}", file.string(), fs::file_size(file),
                    io.GetImageSizeInBytes());
    }
}

itk::ImageIORegion whole_region(const itk::ImageIOBase& io) {
    itk::ImageIORegion region(io.GetNumberOfDimensions());
    for (unsigned axis = 0; axis < io.GetNumberOfDimensions(); ++axis) {
        region.SetSize(axis, io.GetDimensions(axis));
    }
    return region;
}

void read_slices(itk::ImageIOBase& io, int first, int count, CtVolume& volume) {
    itk::ImageIORegion region = whole_region(io);
    region.SetIndex(2, first);
    region.SetSize(2, static_cast<itk::SizeValueType>(count));
    io.SetIORegion(region);
    const std::size_t slice_bytes = volume.slice(0).size() * io.GetComponentSize();
    const bool in_place = io.GetComponentType() == Component::SHORT;
    const std::shared_ptr<void> spare = allocate_bytes(in_place ? 0 : slice_bytes * static_cast<std::size_t>(count));
    auto* bytes = static_cast<char*>(in_place ? volume.slice(first).data() : spare.get());
    calling_itk("its voxels are missing, cut short or damaged", [&] { io.Read(bytes); });
    parallel_for(count, [&](int z) {
        convert(bytes + static_cast<std::size_t>(z) * slice_bytes, {io.GetComponentType()}, volume.slice(first + z));
    });
}

CtVolume read_at_once(itk::ImageIOBase& io, const Grid& grid) {
    CtVolume volume(grid);
    read_slices(io, 0, grid.size().z, volume);
    return volume;
}

/// In slabs where the file allows it: they are read on all threads, and converted while they are still in the cache.
CtVolume read_meta_voxels(const fs::path& path, itk::MetaImageIO& io, const Grid& grid) {
    const MetaImage& header = *io.GetMetaImagePointer();
    if (!has_one_voxel_file(header)) {
        return read_at_once(io, grid);
    }
    check_meta_voxel_file(path, io);
    if (header.CompressedData() || !header.BinaryData()) {
        return read_at_once(io, grid);
    }
    constexpr int slab_voxels = 1 << 18;
    const Index size = grid.size();
    const int depth = std::max(1, slab_voxels / size.x / size.y);
    CtVolume volume(grid);
    parallel_for((size.z + depth - 1) / depth, [&](int slab) {
        const itk::MetaImageIO::Pointer own = itk::MetaImageIO::New();
        own->SetFileName(path.string());
        read_header(*own);
        read_slices(*own, slab * depth, std::min(depth, size.z - slab * depth), volume);
    });
    return volume;
}

}  // namespace

bool has_image_formats() { return true; }

CtVolume read_image_file(const fs::path& path) {
    if (const MappedFile readable(path); readable.text().empty()) {
        throw Error("{}: is empty", path.string());
    }
    return with_context(path.string(), [&] {
        std::unique_lock lock(header_mutex());
        const itk::ImageIOBase::Pointer io = io_for(path);
        read_header(*io);
        const Grid grid = grid_of(*io);
        if (dynamic_cast<itk::NrrdImageIO*>(io.GetPointer()) != nullptr) {
            return read_at_once(*io, grid);
        }
        lock.unlock();
        if (auto* meta = dynamic_cast<itk::MetaImageIO*>(io.GetPointer())) {
            return read_meta_voxels(path, *meta, grid);
        }
        return read_nifti_voxels(path, grid);
    });
}

void write_image_file(const CtVolume& volume, const fs::path& path) {
    if (is_sheared(volume.grid())) {
        throw Error("{}: cannot hold a sheared grid", path.string());
    }
    write_through(path, [&](const fs::path& staged) {
        const std::scoped_lock lock(header_mutex());
        const itk::ImageIOBase::Pointer io = io_for(staged);
        const Grid& grid = volume.grid();
        io->SetNumberOfDimensions(3);
        for (unsigned axis = 0; axis < 3; ++axis) {
            const auto own = static_cast<int>(axis);
            const Vector direction = unit(grid.step_mm(own));
            io->SetDimensions(axis, static_cast<itk::SizeValueType>(grid.size()[own]));
            io->SetOrigin(axis, grid.origin()[own]);
            io->SetSpacing(axis, grid.spacing_mm()[own]);
            io->SetDirection(axis, std::vector{direction.x, direction.y, direction.z});
        }
        io->SetPixelType(itk::IOPixelEnum::SCALAR);
        io->SetComponentType(Component::SHORT);
        io->SetIORegion(whole_region(*io));
        errno = 0;
        calling_itk(path.string() + ": cannot be written", [&] { io->Write(volume.voxels().data()); });
        if (errno == ENOSPC || errno == EFBIG || errno == EDQUOT || errno == EIO) {  // The NIfTI writer ignores these.
            throw Error("{}: {}", path.string(), std::generic_category().message(errno));
        }
    });
}

}  // namespace nodulekit
