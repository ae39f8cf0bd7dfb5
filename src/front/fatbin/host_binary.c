// Finds the fatbins in a host program, and which CUDA runtime it was linked with.
#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <unistd.h>

#include "base/bits.h"
#include "base/text.h"
#include "front/fatbin/fatbin.h"

static void read_fatbins(Arena *arena, const Elf_Data *data, HostBinary *binary, Fatbins *fatbins)
{
    enum { ALIGNMENT = 8 };
    const char *bytes = arena_text(arena, data->d_buf, data->d_size);
    for (size_t at = 0; at < data->d_size;) {
        size_t size = simtlab_fatbin_size(bytes + at, data->d_size - at);
        Bytes fatbin = {(const uint8_t *)bytes + at, size};
        if (size)
            PUSH(arena, *fatbins, fatbin);
        binary->has_ptx = binary->has_ptx || fatbin_has_ptx(fatbin);
        at += size ? round_up(size, ALIGNMENT) : ALIGNMENT;
    }
}

static void read_needed(Arena *arena, Elf *elf, size_t strings, Elf_Data *data, HostBinary *binary)
{
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(data, i, &entry); i++) {
        const char *name = elf_strptr(elf, strings, entry.d_un.d_val);
        if (entry.d_tag != DT_NEEDED || !name)
            continue;
        if (has_prefix(name, "libcudart.so"))
            binary->runtime = arena_format(arena, "%s", name);
        binary->needs_nvrtc |= has_prefix(name, "libnvrtc.so");
        binary->needs_opencl |= has_prefix(name, "libOpenCL.so");
    }
}

// Code that registers fatbins gets that function from a library, unless it carries its own.
static bool imports_registration(Elf *elf, size_t strings, Elf_Data *data)
{
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
        const char *name = elf_strptr(elf, strings, symbol.st_name);
        if (symbol.st_shndx == SHN_UNDEF && name && strcmp(name, "__cudaRegisterFatBinary") == 0)
            return true;
    }
    return false;
}

static void read_sections(Arena *arena, Elf *elf, HostBinary *binary)
{
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        Elf_Data *data = elf_getdata(section, NULL);
        if (!gelf_getshdr(section, &header) || !data || !data->d_buf)
            continue;
        const char *name = elf_strptr(elf, names, header.sh_name);
        if (header.sh_type == SHT_DYNAMIC)
            read_needed(arena, elf, header.sh_link, data, binary);
        else if (header.sh_type == SHT_DYNSYM)
            binary->registers_code = imports_registration(elf, header.sh_link, data);
        else if (name && strcmp(name, ".nv_fatbin") == 0)
            read_fatbins(arena, data, binary, &binary->fatbins);
        else if (name && strcmp(name, "__nv_relfatbin") == 0)
            read_fatbins(arena, data, binary, &binary->relocatable);
    }
    binary->embeds_runtime =
        binary->fatbins.count > 0 && !binary->registers_code && !binary->runtime;
}

bool read_host_binary(Arena *arena, const char *path, HostBinary *binary)
{
    *binary = (HostBinary){0};
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC); // it may be a pipe
    if (file < 0)
        return false;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    bool is_elf = elf_kind(elf) == ELF_K_ELF;
    if (is_elf)
        read_sections(arena, elf, binary);
    elf_end(elf);
    close(file);
    return is_elf;
}
