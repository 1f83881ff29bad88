// The accumulators of a wgmma of each width: their places in the instruction, and as operands.

#define PLACES_8 "%0, %1, %2, %3"
#define PLACES_16 PLACES_8 ", %4, %5, %6, %7"
#define PLACES_24 PLACES_16 ", %8, %9, %10, %11"
#define PLACES_32 PLACES_24 ", %12, %13, %14, %15"
#define PLACES_40 PLACES_32 ", %16, %17, %18, %19"
#define PLACES_48 PLACES_40 ", %20, %21, %22, %23"
#define PLACES_56 PLACES_48 ", %24, %25, %26, %27"
#define PLACES_64 PLACES_56 ", %28, %29, %30, %31"
#define PLACES_72 PLACES_64 ", %32, %33, %34, %35"
#define PLACES_80 PLACES_72 ", %36, %37, %38, %39"
#define PLACES_88 PLACES_80 ", %40, %41, %42, %43"
#define PLACES_96 PLACES_88 ", %44, %45, %46, %47"
#define PLACES_104 PLACES_96 ", %48, %49, %50, %51"
#define PLACES_112 PLACES_104 ", %52, %53, %54, %55"
#define PLACES_120 PLACES_112 ", %56, %57, %58, %59"
#define PLACES_128 PLACES_120 ", %60, %61, %62, %63"
#define PLACES_136 PLACES_128 ", %64, %65, %66, %67"
#define PLACES_144 PLACES_136 ", %68, %69, %70, %71"
#define PLACES_152 PLACES_144 ", %72, %73, %74, %75"
#define PLACES_160 PLACES_152 ", %76, %77, %78, %79"
#define PLACES_168 PLACES_160 ", %80, %81, %82, %83"
#define PLACES_176 PLACES_168 ", %84, %85, %86, %87"
#define PLACES_184 PLACES_176 ", %88, %89, %90, %91"
#define PLACES_192 PLACES_184 ", %92, %93, %94, %95"
#define PLACES_200 PLACES_192 ", %96, %97, %98, %99"
#define PLACES_208 PLACES_200 ", %100, %101, %102, %103"
#define PLACES_216 PLACES_208 ", %104, %105, %106, %107"
#define PLACES_224 PLACES_216 ", %108, %109, %110, %111"
#define PLACES_232 PLACES_224 ", %112, %113, %114, %115"
#define PLACES_240 PLACES_232 ", %116, %117, %118, %119"
#define PLACES_248 PLACES_240 ", %120, %121, %122, %123"
#define PLACES_256 PLACES_248 ", %124, %125, %126, %127"

#define FRAGMENT_SUMS(s) "+r"((s)[0]), "+r"((s)[1]), "+r"((s)[2]), "+r"((s)[3])
#define SUMS_8(s) FRAGMENT_SUMS((s)[0])
#define SUMS_16(s) SUMS_8(s), FRAGMENT_SUMS((s)[1])
#define SUMS_24(s) SUMS_16(s), FRAGMENT_SUMS((s)[2])
#define SUMS_32(s) SUMS_24(s), FRAGMENT_SUMS((s)[3])
#define SUMS_40(s) SUMS_32(s), FRAGMENT_SUMS((s)[4])
#define SUMS_48(s) SUMS_40(s), FRAGMENT_SUMS((s)[5])
#define SUMS_56(s) SUMS_48(s), FRAGMENT_SUMS((s)[6])
#define SUMS_64(s) SUMS_56(s), FRAGMENT_SUMS((s)[7])
#define SUMS_72(s) SUMS_64(s), FRAGMENT_SUMS((s)[8])
#define SUMS_80(s) SUMS_72(s), FRAGMENT_SUMS((s)[9])
#define SUMS_88(s) SUMS_80(s), FRAGMENT_SUMS((s)[10])
#define SUMS_96(s) SUMS_88(s), FRAGMENT_SUMS((s)[11])
#define SUMS_104(s) SUMS_96(s), FRAGMENT_SUMS((s)[12])
#define SUMS_112(s) SUMS_104(s), FRAGMENT_SUMS((s)[13])
#define SUMS_120(s) SUMS_112(s), FRAGMENT_SUMS((s)[14])
#define SUMS_128(s) SUMS_120(s), FRAGMENT_SUMS((s)[15])
#define SUMS_136(s) SUMS_128(s), FRAGMENT_SUMS((s)[16])
#define SUMS_144(s) SUMS_136(s), FRAGMENT_SUMS((s)[17])
#define SUMS_152(s) SUMS_144(s), FRAGMENT_SUMS((s)[18])
#define SUMS_160(s) SUMS_152(s), FRAGMENT_SUMS((s)[19])
#define SUMS_168(s) SUMS_160(s), FRAGMENT_SUMS((s)[20])
#define SUMS_176(s) SUMS_168(s), FRAGMENT_SUMS((s)[21])
#define SUMS_184(s) SUMS_176(s), FRAGMENT_SUMS((s)[22])
#define SUMS_192(s) SUMS_184(s), FRAGMENT_SUMS((s)[23])
#define SUMS_200(s) SUMS_192(s), FRAGMENT_SUMS((s)[24])
#define SUMS_208(s) SUMS_200(s), FRAGMENT_SUMS((s)[25])
#define SUMS_216(s) SUMS_208(s), FRAGMENT_SUMS((s)[26])
#define SUMS_224(s) SUMS_216(s), FRAGMENT_SUMS((s)[27])
#define SUMS_232(s) SUMS_224(s), FRAGMENT_SUMS((s)[28])
#define SUMS_240(s) SUMS_232(s), FRAGMENT_SUMS((s)[29])
#define SUMS_248(s) SUMS_240(s), FRAGMENT_SUMS((s)[30])
#define SUMS_256(s) SUMS_248(s), FRAGMENT_SUMS((s)[31])
