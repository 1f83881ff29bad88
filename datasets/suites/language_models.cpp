#include "datasets/suites/models.h"

namespace assay {

// One sequence of 128 tokens: 12 layers of width 768, with 12 heads of 64.
void bert_base(Suite& suite) {
  for (const char* line : {
           "gather f32:30522x768 s32:128 name=embedding.words",
           "gather f32:512x768 s32:128 name=embedding.positions",
           "gather f32:2x768 s32:128 name=embedding.segments",
           "add f32:128x768 f32:128x768 name=residual count=26",
           "layer_norm f32:128x768 f32:768 f32:768 epsilon=1e-12 name=norm count=25",
           "fully_connected f32:128x768 f32:768x768 f32:768 name=attention.projection count=48",
           "transpose f32:128x12x64 perm=1,0,2 name=attention.split_heads count=36",
           "matmul f32:12x128x64 f32:12x128x64 transpose_b=true name=attention.scores count=12",
           "add f32:12x128x128 f32:1x1x128 name=attention.mask count=12",
           "softmax f32:12x128x128 beta=0.125 name=attention.softmax count=12",
           "matmul f32:12x128x128 f32:12x128x64 name=attention.context count=12",
           "transpose f32:12x128x64 perm=1,0,2 name=attention.merge_heads count=12",
           "fully_connected f32:128x768 f32:3072x768 f32:3072 name=feed_forward.up count=12",
           "gelu f32:128x3072 name=feed_forward.gelu count=12",
           "fully_connected f32:128x3072 f32:768x3072 f32:768 name=feed_forward.down count=12",
           "fully_connected f32:1x768 f32:768x768 f32:768 name=pooler",
           "tanh f32:1x768 name=pooler.tanh",
       }) {
    suite.add(line);
  }
}

// One block with the sizes of Llama 3 8B in f16: width 4096, 32 heads of 128 that share 8 of keys
// and values. It reads a prompt of 512 tokens, then makes one token against those.
void llama_block(Suite& suite) {
  const Dataset phases = zip(zip(axis("phase", {"prefill", "decode"}), axis("t", {512, 1})),
                             axis("causal", {"true", "false"}));
  const Dataset rotated = zip(axis("of", {"q", "k"}), axis("heads", {32, 8}));
  for (const char* line : {
           "rms_norm f16:{t}x4096 f16:4096 name={phase}.norm count=2",
           "fully_connected f16:{t}x4096 f16:4096x4096 name={phase}.q_and_out count=2",
           "fully_connected f16:{t}x4096 f16:1024x4096 name={phase}.k_and_v count=2",
           "transpose f16:{t}x32x128 perm=1,0,2 name={phase}.split_q",
           "transpose f16:{t}x8x128 perm=1,0,2 name={phase}.split_k_and_v count=2",
           "attention f16:1x32x{t}x128 f16:1x8x512x128 f16:1x8x512x128 causal={causal} "
           "name={phase}.attention",
           "transpose f16:32x{t}x128 perm=1,0,2 name={phase}.merge_heads",
           "add f16:{t}x4096 f16:{t}x4096 name={phase}.residual count=2",
           "fully_connected f16:{t}x4096 f16:14336x4096 name={phase}.gate_and_up count=2",
           "silu f16:{t}x14336 name={phase}.silu",
           "mul f16:{t}x14336 f16:{t}x14336 name={phase}.gate",
           "fully_connected f16:{t}x14336 f16:4096x14336 name={phase}.down",
       }) {
    suite.add(line, phases);
  }
  // The rotary embedding: x * cos + concat(-x[64:], x[:64]) * sin.
  for (const char* line : {
           "strided_slice f16:{heads}x{t}x128 begin=0,0,64 end={heads},{t},128 "
           "name={phase}.rotary_{of}.half count=2",
           "neg f16:{heads}x{t}x64 name={phase}.rotary_{of}.neg",
           "concat f16:{heads}x{t}x64 f16:{heads}x{t}x64 axis=2 name={phase}.rotary_{of}.concat",
           "mul f16:{heads}x{t}x128 f16:{t}x128 name={phase}.rotary_{of}.mul count=2",
           "add f16:{heads}x{t}x128 f16:{heads}x{t}x128 name={phase}.rotary_{of}.add",
       }) {
    suite.add(line, phases * rotated);
  }
}

}  // namespace assay
