// The format is that of section 6.2 of DWARF 2, which versions 3 and 4 hardly change. Version 5
// lists its files in another way, and numbers them from zero.
#include "front/fatbin/line_table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "base/printout.h"

enum { EXTENDED, COPY, ADVANCE_PC, ADVANCE_LINE, SET_FILE, CONST_ADD_PC = 8, FIXED_ADVANCE_PC };
enum { END_SEQUENCE = 1, SET_ADDRESS, LAST_OPCODE = 255 };
enum { CONTENT_PATH = 1, CONTENT_FOLDER };
enum { FORM_STRING = 0x08, FORM_DATA16 = 0x1e, FORM_LINE_STRING };

typedef struct {
    uint64_t symbol, address, file, line;
    unsigned order;
} Row;

typedef ARRAY(const char *) Paths;

typedef struct {
    Arena *arena;
    const LineSection *section;
    Bytes names;
    unsigned first_file;
    size_t at, end; // reading past the end gives zeros
    unsigned instruction_size, line_range, opcode_base;
    int line_base;
    uint8_t operand_counts[LAST_OPCODE];
    Row row;
    ARRAY(Row) rows;
    Paths files;
} Table;

static uint64_t fixed(Table *table, unsigned bytes)
{
    uint64_t value = 0;
    for (unsigned i = 0; i < bytes && table->at < table->end; i++)
        value |= (uint64_t)table->section->bytes.bytes[table->at++] << 8 * i;
    return value;
}

static uint64_t leb128(Table *table, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64;) {
        uint64_t byte = fixed(table, 1);
        value |= (byte & 0x7f) << shift;
        shift += 7;
        if (!(byte & 0x80))
            return is_signed && byte & 0x40 && shift < 64 ? value | ~0ULL << shift : value;
    }
    return value;
}

static const char *string(Table *table)
{
    const char *start = (const char *)table->section->bytes.bytes + table->at;
    size_t length = strnlen(start, table->end - table->at);
    table->at = smaller(table->at + length + 1, table->end);
    return arena_text(table->arena, start, length);
}

static void read_files(Table *table)
{
    Paths folders = {0};
    for (const char *folder; *(folder = string(table));)
        PUSH(table->arena, folders, folder);
    for (const char *name; *(name = string(table));) {
        uint64_t folder = leb128(table, false) - 1;
        leb128(table, false); // its time
        leb128(table, false); // its size
        if (folder < folders.count && *name != '/')
            name = arena_format(table->arena, "%s/%s", folders.items[folder], name);
        PUSH(table->arena, table->files, name);
    }
}

static const char *name_at(const Table *table, uint64_t offset)
{
    if (offset >= table->names.size)
        return "";
    const char *start = (const char *)table->names.bytes + offset;
    return arena_text(table->arena, start, strnlen(start, table->names.size - offset));
}

// A list of version 5, which starts by saying what each entry holds, and in what form. These are
// the forms that LLVM uses; any other is taken for a number.
static Paths read_paths(Table *table, Paths folders)
{
    uint64_t contents[UINT8_MAX];
    uint64_t forms[UINT8_MAX];
    unsigned fields = (unsigned)fixed(table, 1);
    for (unsigned i = 0; i < fields; i++) {
        contents[i] = leb128(table, false);
        forms[i] = leb128(table, false);
    }
    Paths paths = {0};
    for (uint64_t left = leb128(table, false); left && fields && table->at < table->end; left--) {
        const char *path = "";
        uint64_t folder = NEVER;
        for (unsigned i = 0; i < fields; i++) {
            const char *text = "";
            uint64_t number = 0;
            if (forms[i] == FORM_DATA16)
                table->at = smaller(table->at + 16, table->end);
            else if (forms[i] == FORM_LINE_STRING)
                text = name_at(table, fixed(table, 4));
            else if (forms[i] == FORM_STRING)
                text = string(table);
            else
                number = leb128(table, false);
            path = contents[i] == CONTENT_PATH ? text : path;
            folder = contents[i] == CONTENT_FOLDER ? number : folder;
        }
        if (folder < folders.count && *path != '/')
            path = arena_format(table->arena, "%s/%s", folders.items[folder], path);
        PUSH(table->arena, paths, path);
    }
    return paths;
}

static bool read_header(Table *table)
{
    uint64_t length = fixed(table, 4);
    table->end = smaller(table->at + length, table->end);
    uint64_t version = fixed(table, 2);
    fixed(table, version == 5 ? 2 : 0); // the sizes of addresses
    uint64_t header_length = fixed(table, 4);
    size_t program = smaller(table->at + header_length, table->end);
    table->instruction_size = (unsigned)fixed(table, 1);
    fixed(table, version >= 4 ? 2 : 1); // flags that only a debugger needs
    table->line_base = (int)(fixed(table, 1) ^ 0x80) - 0x80;
    table->line_range = (unsigned)fixed(table, 1);
    table->opcode_base = (unsigned)fixed(table, 1);
    for (unsigned opcode = 1; opcode < table->opcode_base; opcode++)
        table->operand_counts[opcode] = (uint8_t)fixed(table, 1);
    table->first_file = version < 5;
    if (version < 5)
        read_files(table);
    else
        table->files = read_paths(table, read_paths(table, (Paths){0}));
    table->at = program;
    return version >= 2 && version <= 5 && table->line_range > 0;
}

static void add_row(Table *table)
{
    table->row.order = table->rows.count;
    PUSH(table->arena, table->rows, table->row);
}

static void run_extended(Table *table)
{
    uint64_t length = leb128(table, false);
    size_t next = table->at + smaller(length, table->end - table->at);
    uint64_t opcode = fixed(table, 1);
    if (opcode == END_SEQUENCE)
        table->row = (Row){.file = 1, .line = 1};
    if (opcode == SET_ADDRESS) {
        size_t offset = table->at;
        table->row.address = fixed(table, 8);
        EACH (relocation, table->section->relocations)
            if (relocation->offset == offset) {
                table->row.symbol = relocation->symbol;
                table->row.address += relocation->addend;
            }
    }
    table->at = next;
}

static void run_opcode(Table *table, unsigned opcode)
{
    Row *row = &table->row;
    if (opcode >= table->opcode_base) {
        unsigned both = opcode - table->opcode_base;
        row->address += (uint64_t)(both / table->line_range) * table->instruction_size;
        row->line += (uint64_t)(table->line_base + (int64_t)(both % table->line_range));
        add_row(table);
        return;
    }
    switch (opcode) {
    case EXTENDED:
        run_extended(table);
        break;
    case COPY:
        add_row(table);
        break;
    case ADVANCE_PC:
        row->address += leb128(table, false) * table->instruction_size;
        break;
    case ADVANCE_LINE:
        row->line += leb128(table, true);
        break;
    case SET_FILE:
        row->file = leb128(table, false);
        break;
    case CONST_ADD_PC:
        row->address += (uint64_t)((LAST_OPCODE - table->opcode_base) / table->line_range) *
                        table->instruction_size;
        break;
    case FIXED_ADVANCE_PC:
        row->address += fixed(table, 2);
        break;
    default:
        for (unsigned i = 0; i < table->operand_counts[opcode]; i++)
            leb128(table, false);
    }
}

static int compare_places(const Row *a, const Row *b)
{
    if (a->symbol != b->symbol)
        return a->symbol < b->symbol ? -1 : 1;
    return (a->address > b->address) - (a->address < b->address);
}

static int compare_rows(const void *a, const void *b)
{
    int places = compare_places(a, b);
    return places ? places : ((const Row *)a)->order < ((const Row *)b)->order ? -1 : 1;
}

// Its rows come out in order of function and address.
static Table read_table(Arena *arena, const LineSection *section, Bytes names)
{
    Table table = {arena, section, names, .end = section->bytes.size,
                   .row = {.file = 1, .line = 1}};
    if (section->bytes.size && read_header(&table))
        while (table.at < table.end)
            run_opcode(&table, (unsigned)fixed(&table, 1));
    if (table.rows.count)
        qsort(table.rows.items, table.rows.count, sizeof(Row), compare_rows);
    return table;
}

// For each line of the PTX, counted from one, the source row of its first machine instruction.
static Row *join(const Table *to_ptx, const Table *to_source, size_t lines)
{
    Row *origins = NEW_ARRAY(to_ptx->arena, Row, lines + 1);
    unsigned passed = 0;
    EACH (row, to_ptx->rows) {
        while (passed < to_source->rows.count &&
               compare_places(&to_source->rows.items[passed], row) <= 0)
            passed++;
        const Row *origin = passed ? &to_source->rows.items[passed - 1] : NULL;
        if (origin && origin->symbol == row->symbol && origin->file - 1 < to_source->files.count &&
            origin->line <= INT32_MAX && row->line <= lines && !origins[row->line].line)
            origins[row->line] = *origin;
    }
    return origins;
}

// A .loc may stand only between a function's statements, and a statement may span lines.
static void write_lines(FILE *text, const char *ptx, const Row *origins)
{
    int depth = 0;
    bool between_statements = false;
    for (const Row *origin = origins + 1; *ptx; origin++) {
        if (origin->line && depth > 0 && between_statements)
            fprintf(text, ".loc %u %u 0 ", (unsigned)origin->file, (unsigned)origin->line);
        for (char c = 0; *ptx && c != '\n'; ptx++) {
            c = *ptx;
            fputc(c, text);
            depth += (c == '{') - (c == '}');
            if (c == '{' && depth == 1)
                between_statements = true; // a function's body: no row is in an initialiser
            else if (!strchr(" \t\n{}", c))
                between_statements = c == ';' || c == ':';
        }
    }
}

static void write_files(FILE *text, const Table *table)
{
    for (unsigned i = 0; i < table->files.count; i++) {
        fprintf(text, "\n.file %u \"", i + 1);
        for (const char *c = table->files.items[i]; *c; c++)
            if ((uint8_t)*c < ' ' || *c == '"' || *c == '\\')
                fprintf(text, "\\%03o", (unsigned)*c);
            else
                fputc(*c, text);
        fputs("\"\n", text);
    }
}

const char *with_source_lines(Arena *arena, const char *ptx, const LineSection *to_ptx,
                              const LineSection *to_source)
{
    size_t lines = 1;
    for (const char *c = ptx; *c; c++)
        lines += *c == '\n';

    Arena *scratch = arena_create();
    Table ptx_table = read_table(scratch, to_ptx, (Bytes){0});
    Table source_table = read_table(scratch, to_source, (Bytes){0});
    Printout *printout = printout_open(scratch);
    write_lines(printout->file, ptx, join(&ptx_table, &source_table, lines));
    write_files(printout->file, &source_table);
    const char *written = printout_close(printout);
    const char *result = arena_text(arena, written, strlen(written));
    arena_destroy(scratch);
    return result;
}

// A row with no line leaves its code to the one before.
SourceLines read_source_lines(Arena *arena, Bytes table, Bytes names)
{
    LineSection section = {.bytes = table};
    Table read = read_table(arena, &section, names);
    SourceLines lines = {0};
    EACH (row, read.rows)
        if (row->line && row->line <= INT32_MAX && row->file - read.first_file < read.files.count)
            PUSH(arena, lines,
                 (SourceLine){row->address,
                              {&read.files.items[row->file - read.first_file],
                               .line = (unsigned)row->line}});
    return lines;
}

const Location *source_line_at(const SourceLines *lines, uint64_t address)
{
    unsigned low = 0;
    for (unsigned high = lines->count; low < high;) {
        unsigned middle = (low + high) / 2;
        if (lines->items[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &lines->items[low - 1].location : NULL;
}
