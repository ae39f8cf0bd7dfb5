// Links a relocatable ELF object into one image, and finds its kernels.
#include "front/gcn/object.h"

#include <gelf.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_IMAGE = 256 << 20, IMAGE_ALIGNMENT = 4096, SYMBOL_KERNEL = 10, ABI_HSA = 64 };

// From LLVM's "User Guide for AMDGPU Backend".
enum { ABS64 = 3, REL32, REL64, GOT_REL32_LOW = 8, GOT_REL32_HIGH, REL32_LOW, REL32_HIGH };

#define NOT_LOADED UINT32_MAX

typedef struct {
    GElf_Shdr header;
    const char *name;
    uint8_t *bytes; // NULL if it has none in the file
    uint32_t place; // in the image, or NOT_LOADED
} Section;

typedef struct {
    Module *module;
    Arena *scratch;
    Elf *elf;
    GcnObject *object;
    ARRAY(Section) sections;
    const Section *symbols;
    uint32_t table_end; // of the addresses that code loads, which follow the sections
    Error *error;
} Reader;

bool is_gcn_object(Bytes bytes)
{
    Elf64_Ehdr header;
    if (bytes.size < sizeof header)
        return false;
    memcpy(&header, bytes.bytes, sizeof header);
    return memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_machine == EM_AMDGPU;
}

static bool damaged(const Reader *reader, const char *what)
{
    return REFUSE(reader->error, "%s is damaged", what);
}

static bool read_machine(Reader *reader)
{
    static const uint8_t OLD[] = {0x20, 0x21, 0x3a};             // gfx600 to gfx602
    static const uint8_t NEW[] = {0x28, 0x29, 0x2a, 0x2b, 0x3c}; // gfx801 to gfx810
    GElf_Ehdr header;
    if (!gelf_getehdr(reader->elf, &header) || header.e_ident[EI_CLASS] != ELFCLASS64)
        return damaged(reader, "its header");
    if (header.e_type != ET_REL || header.e_ident[EI_OSABI] == ABI_HSA)
        return REFUSE(reader->error, "it is not what clang -c -target amdgcn-mesa-mesa3d makes");
    int machine = (uint8_t)header.e_flags;
    reader->object->generation = memchr(OLD, machine, sizeof OLD) ? GCN1 : GCN3;
    return memchr(OLD, machine, sizeof OLD) || memchr(NEW, machine, sizeof NEW) ||
           REFUSE(reader->error,
                  "it is for a GPU (0x%x) that is neither Southern Islands nor GCN3. Compile it "
                  "with -mcpu=tahiti or -mcpu=fiji",
                  machine);
}

static bool read_sections(Reader *reader)
{
    size_t names = 0;
    elf_getshdrstrndx(reader->elf, &names);
    PUSH(reader->scratch, reader->sections, (Section){.name = "", .place = NOT_LOADED});
    for (Elf_Scn *each = NULL; (each = elf_nextscn(reader->elf, each));) {
        Section section = {.place = NOT_LOADED};
        const Elf_Data *data = elf_rawdata(each, NULL);
        if (!data || !gelf_getshdr(each, &section.header) ||
            !(section.name = elf_strptr(reader->elf, names, section.header.sh_name)))
            return damaged(reader, "a section");
        section.bytes = section.header.sh_type == SHT_NOBITS ? NULL : data->d_buf;
        PUSH(reader->scratch, reader->sections, section);
    }
    EACH (section, reader->sections)
        if (section->header.sh_type == SHT_SYMTAB && section->bytes)
            reader->symbols = section;
    return reader->symbols || damaged(reader, "its table of symbols");
}

static Symbol *add_symbol(Module *module, const char *name, uint64_t size)
{
    Symbol *symbol = NEW(module->arena, Symbol);
    *symbol = (Symbol){arena_format(module->arena, "%s", name),
                       SPACE_GLOBAL,
                       LINK_LOCAL,
                       TYPE_B8,
                       size,
                       .alignment = IMAGE_ALIGNMENT};
    PUSH(module->arena, module->symbols, symbol);
    return symbol;
}

// Any relocation may need a place in the table of addresses.
static bool lay_out(Reader *reader)
{
    uint64_t size = 0;
    uint64_t relocations = 0;
    EACH (section, reader->sections) {
        const GElf_Shdr *header = &section->header;
        relocations += header->sh_type == SHT_REL ? header->sh_size / sizeof(Elf64_Rel) : 0;
        if (!(header->sh_flags & SHF_ALLOC))
            continue;
        size = round_up(size, smaller(larger(header->sh_addralign, 8), IMAGE_ALIGNMENT));
        section->place = (uint32_t)size;
        size += smaller(header->sh_size, LARGEST_IMAGE);
    }
    size = round_up(size, 8);
    reader->table_end = (uint32_t)size;
    size += 8 * (relocations + 1);
    if (size > LARGEST_IMAGE)
        return REFUSE(reader->error, "its code and data take over %d MiB, which is the limit",
                      LARGEST_IMAGE >> 20);
    Symbol *image = reader->object->image = add_symbol(reader->module, "the code object", size);
    image->initial.items = NEW_ARRAY(reader->module->arena, uint8_t, size);
    image->initial.count = image->initial.capacity = (unsigned)size;
    EACH (section, reader->sections)
        if (section->place != NOT_LOADED && section->bytes)
            section->bytes = memcpy(image->initial.items + section->place, section->bytes,
                                    section->header.sh_size);
    return true;
}

typedef struct {
    Elf64_Sym entry;
    const char *name;
    const Section *section; // NULL unless it is in the image
} Named;

// The name is NULL if there is no such symbol.
static Named symbol_at(const Reader *reader, uint64_t index)
{
    Named symbol = {0};
    const Section *table = reader->symbols;
    if (index >= table->header.sh_size / sizeof symbol.entry)
        return symbol;
    memcpy(&symbol.entry, table->bytes + index * sizeof symbol.entry, sizeof symbol.entry);
    symbol.name = elf_strptr(reader->elf, table->header.sh_link, symbol.entry.st_name);
    unsigned home = symbol.entry.st_shndx;
    if (home < reader->sections.count && reader->sections.items[home].place != NOT_LOADED)
        symbol.section = &reader->sections.items[home];
    return symbol;
}

// The loader finishes it, once it has placed the image.
static void add_pointer(Reader *reader, uint64_t at, uint64_t target)
{
    Symbol *image = reader->object->image;
    PUSH(reader->module->arena, image->relocations, (Relocation){at, target, image, 0, 8});
}

// The addend is in the bytes that are to change.
static bool relocate(Reader *reader, const Section *section, Elf64_Rel entry)
{
    unsigned type = ELF64_R_TYPE(entry.r_info);
    unsigned size = type == ABS64 || type == REL64 ? 8 : 4;
    Named symbol = symbol_at(reader, ELF64_R_SYM(entry.r_info));
    if (!symbol.name || section->header.sh_size < size ||
        entry.r_offset > section->header.sh_size - size)
        return damaged(reader, "a relocation");
    if (section->place == NOT_LOADED && (type != ABS64 || !symbol.section))
        return true; // an offset into another section of debugging information, and right as it is
    if (!symbol.section)
        return REFUSE(reader->error, "it uses %s, and does not define it", symbol.name);

    uint64_t addend = 0;
    memcpy(&addend, section->bytes + entry.r_offset, size);
    uint64_t target = symbol.section->place + symbol.entry.st_value;
    uint64_t here = section->place + entry.r_offset;
    if (type == GOT_REL32_LOW || type == GOT_REL32_HIGH) {
        add_pointer(reader, reader->table_end, target);
        target = reader->table_end;
        reader->table_end += 8;
    } else if ((type < ABS64 || type > REL64) && type != REL32_LOW && type != REL32_HIGH) {
        return REFUSE(reader->error, "relocations of type %u, as for %s, are not implemented", type,
                      symbol.name);
    }
    uint64_t value = target + (uint64_t)sign_extend(addend, 8 * size) - (type == ABS64 ? 0 : here);
    if (type == ABS64 && section->place != NOT_LOADED)
        add_pointer(reader, here, value);
    value >>= type == GOT_REL32_HIGH || type == REL32_HIGH ? 32 : 0;
    memcpy(section->bytes + entry.r_offset, &value, size);
    return true;
}

static bool relocate_all(Reader *reader)
{
    EACH (list, reader->sections) {
        if (list->header.sh_type == SHT_RELA)
            return REFUSE(reader->error, "%s has explicit addends, which are not implemented",
                          list->name);
        if (list->header.sh_type != SHT_REL || !list->header.sh_size)
            continue;
        unsigned index = list->header.sh_info;
        if (index >= reader->sections.count || !reader->sections.items[index].bytes)
            return damaged(reader, list->name);
        const Section *section = &reader->sections.items[index];
        if (section->place == NOT_LOADED && strcmp(section->name, ".debug_line") != 0)
            continue;
        Elf64_Rel entry;
        for (size_t at = 0; at + sizeof entry <= list->header.sh_size; at += sizeof entry) {
            memcpy(&entry, list->bytes + at, sizeof entry);
            if (!relocate(reader, section, entry))
                return false;
        }
    }
    return true;
}

static void add_routine(Reader *reader, const Named *symbol)
{
    Module *module = reader->module;
    Function *function = NEW(module->arena, Function);
    *function = (Function){.symbol = add_symbol(module, symbol->name, 0),
                           .is_kernel = ELF64_ST_TYPE(symbol->entry.st_info) == SYMBOL_KERNEL,
                           .has_body = true,
                           .number = module->functions.count};
    function->symbol->function = function;
    PUSH(module->arena, module->functions, function);
    uint64_t room = symbol->section->header.sh_size - symbol->entry.st_value;
    uint32_t start = symbol->section->place + (uint32_t)symbol->entry.st_value;
    uint32_t size = (uint32_t)(symbol->entry.st_size ? smaller(symbol->entry.st_size, room) : room);
    PUSH(module->arena, reader->object->routines,
         (GcnRoutine){function, start, start, start + size, NULL});
}

static int compare_routines(const void *a, const void *b)
{
    const GcnRoutine *first = a;
    const GcnRoutine *second = b;
    if (first->start != second->start)
        return first->start < second->start ? -1 : 1;
    return first->function->number < second->function->number ? -1 : 1;
}

// One with no size runs up to the next.
static bool find_routines(Reader *reader)
{
    for (uint64_t i = 0; i < reader->symbols->header.sh_size / sizeof(Elf64_Sym); i++) {
        Named symbol = symbol_at(reader, i);
        unsigned type = ELF64_ST_TYPE(symbol.entry.st_info);
        if (!symbol.section || (type != STT_FUNC && type != SYMBOL_KERNEL))
            continue;
        if (!symbol.name || symbol.entry.st_value > symbol.section->header.sh_size)
            return damaged(reader, "a function's symbol");
        add_routine(reader, &symbol);
    }
    GcnRoutine *routines = reader->object->routines.items;
    unsigned count = reader->object->routines.count;
    if (count)
        qsort(routines, count, sizeof *routines, compare_routines);
    uint32_t next = UINT32_MAX; // several names may share a start
    for (unsigned i = count; i-- > 0;) {
        if (i + 1 < count && routines[i + 1].start > routines[i].start)
            next = routines[i + 1].start;
        routines[i].end = (uint32_t)smaller(routines[i].end, next);
    }
    return true;
}

// A bad header spoils only its own kernel. All of them share one global data store.
static void read_headers(Reader *reader)
{
    GcnObject *object = reader->object;
    Arena *arena = reader->module->arena;
    Symbol *gds = NULL;
    EACH (routine, object->routines) {
        if (!routine->function->is_kernel)
            continue;
        Error error;
        if (!gcn_read_header(arena, object->image, routine, &error)) {
            routine->function->symbol->unsupported = arena_format(arena, "%s", error.message);
        } else if (routine->kernel->gds_bytes) {
            gds = gds ? gds : add_symbol(reader->module, "the global data store", 0);
            gds->size = larger(gds->size, routine->kernel->gds_bytes);
            routine->kernel->gds = gds;
        }
    }
}

static Bytes section_named(const Reader *reader, const char *name)
{
    EACH (section, reader->sections)
        if (section->bytes && strcmp(section->name, name) == 0)
            return (Bytes){section->bytes, section->header.sh_size};
    return (Bytes){0};
}

GcnObject *gcn_read_object(Module *module, const char *name, Bytes bytes, Error *error)
{
    elf_version(EV_CURRENT);
    Reader reader = {module, arena_create(), .object = NEW(module->arena, GcnObject),
                     .error = error};
    reader.object->name = name;
    reader.elf =
        elf_memory(arena_text(reader.scratch, (const char *)bytes.bytes, bytes.size), bytes.size);
    bool is_read = read_machine(&reader) && read_sections(&reader) && lay_out(&reader) &&
                   relocate_all(&reader) && find_routines(&reader);
    if (is_read) {
        read_headers(&reader);
        reader.object->lines =
            read_source_lines(module->arena, section_named(&reader, ".debug_line"),
                              section_named(&reader, ".debug_line_str"));
    } else {
        error_prefix(error, "cannot load %s: ", name);
    }
    elf_end(reader.elf);
    arena_destroy(reader.scratch);
    return is_read ? reader.object : NULL;
}
