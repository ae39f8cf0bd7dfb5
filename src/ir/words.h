// The words that qualify an opcode: types, state spaces, modes and flags.
#ifndef IR_WORDS_H
#define IR_WORDS_H

#include "base/bits.h"

// clang-format off
#define TYPE_LIST(X) \
    X(NONE, "", 0) X(PRED, "pred", 1) \
    X(B8, "b8", 8) X(B16, "b16", 16) X(B32, "b32", 32) X(B64, "b64", 64) \
    X(U8, "u8", 8) X(U16, "u16", 16) X(U32, "u32", 32) X(U64, "u64", 64) \
    X(S8, "s8", 8) X(S16, "s16", 16) X(S32, "s32", 32) X(S64, "s64", 64) \
    X(F32, "f32", 32) X(F64, "f64", 64) \
    X(F16, "f16", 16) X(BF16, "bf16", 16) X(F16X2, "f16x2", 32) X(BF16X2, "bf16x2", 32) \
    X(TF32, "tf32", 32) X(E4M3X2, "e4m3x2", 16) X(E5M2X2, "e5m2x2", 16) \
    X(U16X2, "u16x2", 32) X(S16X2, "s16x2", 32) X(B128, "b128", 128) \
    X(U2, "u2", 2) X(U4, "u4", 4) X(S2, "s2", 2) X(S4, "s4", 4)

#define SPACE_LIST(X) \
    X(GENERIC, "") X(GLOBAL, "global") X(SHARED, "shared") X(LOCAL, "local") X(CONST, "const") \
    X(PARAM, "param")

#define MODE_LIST(X) \
    X(NONE, "") \
    X(EQ, "eq") X(NE, "ne") X(LT, "lt") X(LE, "le") X(GT, "gt") X(GE, "ge") \
    X(LO, "lo") X(LS, "ls") X(HI, "hi") X(HS, "hs") \
    X(EQU, "equ") X(NEU, "neu") X(LTU, "ltu") X(LEU, "leu") X(GTU, "gtu") X(GEU, "geu") \
    X(NUM, "num") X(NAN, "nan") \
    X(POPC, "popc") X(AND, "and") X(OR, "or") X(XOR, "xor") X(ADD, "add") X(INC, "inc") \
    X(DEC, "dec") X(MIN, "min") X(MAX, "max") X(EXCH, "exch") \
    X(UP, "up") X(DOWN, "down") X(BFLY, "bfly") X(IDX, "idx") \
    X(ALL, "all") X(ANY, "any") X(UNI, "uni") \
    X(F4E, "f4e") X(B4E, "b4e") X(RC8, "rc8") X(ECL, "ecl") X(ECR, "ecr") X(RC16, "rc16") \
    X(FINITE, "finite") X(INFINITE, "infinite") X(NUMBER, "number") X(NOTANUMBER, "notanumber") \
    X(NORMAL, "normal") X(SUBNORMAL, "subnormal") \
    X(CLAMP, "clamp") X(WRAP, "wrap") X(SUB, "sub") X(RSUB, "rsub")

// Words that change neither values nor timing are not flags: the PTX parser drops them.
#define FLAG_LIST(X) \
    X(RN, "rn") X(RZ, "rz") X(RM, "rm") X(RP, "rp") \
    X(RNI, "rni") X(RZI, "rzi") X(RMI, "rmi") X(RPI, "rpi") \
    X(FTZ, "ftz") X(SAT, "sat") X(UNIFORM, "uni") X(ALIGNED, "aligned") X(V2, "v2") X(V4, "v4") \
    X(WEAK, "weak") X(VOLATILE, "volatile") X(RELAXED, "relaxed") X(ACQUIRE, "acquire") \
    X(RELEASE, "release") X(ACQ_REL, "acq_rel") X(SC, "sc") \
    X(CTA, "cta") X(CLUSTER, "cluster") X(GPU, "gpu") X(GL, "gl") X(SYS, "sys") \
    X(CA, "ca") X(CG, "cg") X(CS, "cs") X(LU, "lu") X(CV, "cv") X(WB, "wb") X(WT, "wt") X(NC, "nc") \
    X(L1_NO_ALLOCATE, "L1::no_allocate") X(L1_EVICT_FIRST, "L1::evict_first") \
    X(L2_64B, "L2::64B") X(L2_128B, "L2::128B") X(L2_256B, "L2::256B") \
    X(CACHE_HINT, "L2::cache_hint") X(MMIO, "mmio") X(V8, "v8") X(NOFTZ, "noftz") X(L1, "L1") \
    X(RNA, "rna") X(RELU, "relu") X(SATFINITE, "satfinite") \
    X(NAN, "NaN") X(XORSIGN, "xorsign") X(ABS, "abs") X(V3, "v3")

#define SPECIAL_LIST(X) \
    X(TID_X, "%tid.x") X(TID_Y, "%tid.y") X(TID_Z, "%tid.z") \
    X(CTAID_X, "%ctaid.x") X(CTAID_Y, "%ctaid.y") X(CTAID_Z, "%ctaid.z") \
    X(LANEID, "%laneid") X(WARPID, "%warpid") X(SMID, "%smid") \
    X(LANEMASK_EQ, "%lanemask_eq") X(LANEMASK_LT, "%lanemask_lt") X(LANEMASK_LE, "%lanemask_le") \
    X(LANEMASK_GT, "%lanemask_gt") X(LANEMASK_GE, "%lanemask_ge") \
    X(CLUSTERID_X, "%clusterid.x") X(CLUSTERID_Y, "%clusterid.y") X(CLUSTERID_Z, "%clusterid.z") \
    X(CLUSTER_CTAID_X, "%cluster_ctaid.x") X(CLUSTER_CTAID_Y, "%cluster_ctaid.y") \
    X(CLUSTER_CTAID_Z, "%cluster_ctaid.z") X(CLUSTER_CTARANK, "%cluster_ctarank") \
    X(CLOCK, "%clock") X(CLOCK64, "%clock64") X(GLOBALTIMER, "%globaltimer") \
    X(GLOBALTIMER_LO, "%globaltimer_lo") X(GLOBALTIMER_HI, "%globaltimer_hi") \
    X(CLOCK_HI, "%clock_hi") \
    X(NTID_X, "%ntid.x") X(NTID_Y, "%ntid.y") X(NTID_Z, "%ntid.z") \
    X(NCTAID_X, "%nctaid.x") X(NCTAID_Y, "%nctaid.y") X(NCTAID_Z, "%nctaid.z") \
    X(NCLUSTERID_X, "%nclusterid.x") X(NCLUSTERID_Y, "%nclusterid.y") \
    X(NCLUSTERID_Z, "%nclusterid.z") X(CLUSTER_NCTAID_X, "%cluster_nctaid.x") \
    X(CLUSTER_NCTAID_Y, "%cluster_nctaid.y") X(CLUSTER_NCTAID_Z, "%cluster_nctaid.z") \
    X(CLUSTER_NCTARANK, "%cluster_nctarank") X(IS_EXPLICIT_CLUSTER, "%is_explicit_cluster") \
    X(GRIDID, "%gridid") X(ENVREG1, "%envreg1") X(ENVREG2, "%envreg2") \
    X(TOTAL_SMEM_SIZE, "%total_smem_size") X(AGGR_SMEM_SIZE, "%aggr_smem_size") \
    X(NSMID, "%nsmid") X(NWARPID, "%nwarpid") X(DYNAMIC_SMEM_SIZE, "%dynamic_smem_size")

#define AS_TYPE(id, name, bits) TYPE_##id,
#define AS_SPACE(id, name) SPACE_##id,
#define AS_MODE(id, name) MODE_##id,
#define AS_FLAG(id, name) FLAG_##id,
#define AS_SPECIAL(id, name) SPECIAL_##id,
typedef enum { TYPE_LIST(AS_TYPE) TYPE_COUNT } Type;
typedef enum { SPACE_LIST(AS_SPACE) SPACE_COUNT } Space;
typedef enum { MODE_LIST(AS_MODE) MODE_COUNT } Mode;
typedef enum { FLAG_LIST(AS_FLAG) FLAG_COUNT } Flag;
typedef enum { SPECIAL_LIST(AS_SPECIAL) SPECIAL_COUNT } Special;
// clang-format on

// From here on, a special register is the same for every thread of a launch.
enum { FIRST_LAUNCH_SPECIAL = SPECIAL_NTID_X };

// Sets of types, modes or flags.
_Static_assert(TYPE_COUNT <= 64 && MODE_COUNT <= 64 && FLAG_COUNT <= 64, "a set is one word");
#define ONLY(member) ((uint64_t)1 << (member))
#define RANGE(first, last) ((ONLY(last) << 1) - ONLY(first))

extern const char *const TYPE_NAMES[TYPE_COUNT];
extern const char *const SPACE_NAMES[SPACE_COUNT];
extern const char *const MODE_NAMES[MODE_COUNT];
extern const char *const FLAG_NAMES[FLAG_COUNT];
extern const char *const SPECIAL_NAMES[SPECIAL_COUNT];
extern const uint8_t TYPE_BITS[TYPE_COUNT];

static inline bool is_signed(Type type)
{
    return type >= TYPE_S8 && type <= TYPE_S64;
}

static inline bool is_float(Type type)
{
    return type == TYPE_F32 || type == TYPE_F64;
}

// Half precision or bfloat16, alone or in a pair.
static inline bool is_half(Type type)
{
    return type >= TYPE_F16 && type <= TYPE_BF16X2;
}

// Any floating-point type narrower than single precision.
static inline bool is_small_float(Type type)
{
    return type >= TYPE_F16 && type <= TYPE_E5M2X2;
}

#endif
