#include "ir/module.h"

#include <string.h>

#include "base/text.h"

Module *module_create(Arena *arena)
{
    Module *module = NEW(arena, Module);
    module->arena = arena;
    module->warp_width = WARP_SIZE;
    module->definitions = names_create(arena);
    return module;
}

Symbol *module_find(const Module *module, const char *name)
{
    return names_find(module->definitions, name, strlen(name));
}

bool kernel_matches(Arena *arena, const Function *function, const char *name)
{
    const char *mangled = function->symbol->name;
    return function->is_kernel && function->symbol->definition == function->symbol &&
           (!name || strcmp(mangled, name) == 0 ||
            strcmp(demangle(arena, mangled, false), name) == 0 ||
            strcmp(demangle(arena, mangled, true), name) == 0);
}

const char *module_choose_kernel(Arena *arena, const Module *module, const char *file,
                                 const char *name, const char *how, Error *error)
{
    const char *chosen = NULL;
    unsigned matches = 0;
    Error known = {0};
    EACH (entry, module->functions) {
        const char *mangled = (*entry)->symbol->name;
        if (kernel_matches(arena, *entry, NULL))
            error_append(&known, "\n  %s", demangle(arena, mangled, true));
        if (kernel_matches(arena, *entry, name) && matches++ == 0)
            chosen = mangled;
    }
    if (matches == 1)
        return chosen;
    if (!*known.message)
        error_set(error, ERROR_REFUSED, "%s has no kernels", file);
    else if (matches == 0)
        error_set(error, ERROR_REFUSED, "%s has no kernel '%s'. It has:%s", file, name,
                  known.message);
    else
        error_set(error, ERROR_REFUSED, "choose one kernel of %s %s. It has:%s", file, how,
                  known.message);
    return NULL;
}

// An extern shared array that nothing defines is the launch's dynamic shared memory.
static bool is_definition(const Symbol *symbol)
{
    return symbol->function ? symbol->function->has_body || symbol->aliasee
                            : symbol->linkage != LINK_EXTERN;
}

bool module_link(Module *module, Error *error)
{
    EACH (entry, module->symbols) {
        Symbol *symbol = *entry;
        if (!is_definition(symbol))
            continue;
        const Symbol *rival = module_find(module, symbol->name);
        if (rival && rival->linkage == LINK_VISIBLE && symbol->linkage == LINK_VISIBLE)
            return REFUSE(error, "%s is defined in two PTX files", symbol->name);
        if (!rival || symbol->linkage > rival->linkage)
            names_set(module->definitions, symbol->name, strlen(symbol->name), symbol);
    }
    EACH (entry, module->symbols) {
        Symbol *symbol = *entry;
        Symbol *exported = module_find(module, symbol->name);
        bool is_private = symbol->linkage == LINK_LOCAL && is_definition(symbol);
        if (!is_private && exported && exported->linkage != LINK_LOCAL)
            symbol->definition = exported;
        else if (is_private || symbol->space == SPACE_SHARED)
            symbol->definition = symbol;
        if (symbol->definition && symbol->definition->aliasee)
            symbol->definition = symbol->definition->aliasee;
        if (symbol->definition)
            symbol->definition->address_taken |= symbol->address_taken;
    }
    return true;
}

void read_body(Function *function)
{
    Deferred *deferred = &function->deferred;
    if (deferred->source && !deferred->is_read)
        deferred->read(function);
    deferred->is_read = true;
}

void find_taken_addresses(const Module *module)
{
    EACH (function, module->functions) {
        Deferred *deferred = &(*function)->deferred;
        if (deferred->source && !deferred->is_noted)
            deferred->note_addresses(*function);
        deferred->is_noted = true;
    }
}

Operand virtual_register(const Function *function, unsigned index)
{
    VirtualKind kind = function->registers.items[index];
    return (Operand){
        .kind = kind == VIRTUAL_PREDICATE ? OPERAND_PREDICATE : OPERAND_REGISTER,
        .wide = kind == VIRTUAL_PAIR,
        .index = index,
    };
}

Operand new_register(Arena *arena, Function *function, VirtualKind kind)
{
    PUSH(arena, function->registers, kind);
    return virtual_register(function, function->registers.count - 1);
}
