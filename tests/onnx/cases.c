/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cases.h"

#include <stddef.h>

#define X "input x float32 4; output y;"
#define PICTURE "input x float32 1,1,2,2; output y;"
#define BRANCHES(no)                                \
    "graph a; Neg x p; output p; end; graph b; " no \
    "; output q; end; If c y then_branch=$a else_branch=$b"
/* Keys of 0 make each result the mean of the values that it may see. */
#define TOKENS "input x float32 1,3,1; output y; weight b float32 3 0,0,1;"
#define BY_DATA                                                                                  \
    "input x float32 100; output y; weight one int64 1 1; ArgMax x k; weight n int64 1 97; Sub " \
    "k,n m;"

const Case cases[] = {
    {"file/out-of-order", X "Neg a y; Add x,x a", "float32 [4] -0 -2 -4 -6;"},
    {"file/weights-as-inputs", X "input w float32 1; weight w float32 1 5; Add x,w y",
     "float32 [4] 5 6 7 8;"},
    {"file/wrong-declared-output", "input x float32 2; output y int8 7,7; Abs x y",
     "float32 [2] 0 1;"},
    {"file/listed-storage",
     "weight a float16 2 1.5,-2 listed; weight b int8 2 -3,4 listed; weight c uint32 2 "
     "4000000000,1 listed;"
     "weight d float64 1 0.25 listed; weight e int64 1 -7 listed; weight f bool 2 1,0 listed; "
     "weight g float32 1 3 listed;"
     "output a; output b; output c; output d; output e; output f; output g",
     "float16 [2] 1.5 -2;int8 [2] -3 4;uint32 [2] 4e+09 1;float64 [1] 0.25;int64 [1] -7;bool [2] 1 "
     "0;float32 [1] 3;"},
    {"file/names-in-other-encodings", X "Neg x \xb0; Abs x \xb1; Sub \xb1,\xb0 y",
     "float32 [4] 0 2 4 6;"},
    {"file/unneeded-unsupported-node", X "Det x z; Abs x y", "float32 [4] 0 1 2 3;"},
    {"file/unneeded-unsupported-type", X "weight w 16 2 -; Identity w z; Abs x y",
     "float32 [4] 0 1 2 3;"},
    {"file/rank-8", "input x int32 1,1,1,1,1,1,2,2; output y; Transpose x y",
     "int32 [2,2,1,1,1,1,1,1] 0 2 1 3;"},
    {"file/empty-tensor", X "weight e float32 0 -; Concat e,x y axis=0", "float32 [4] 0 1 2 3;"},
    {"file/function",
     X "function my.Leak a b slope=0.5; Neg a n; LeakyRelu n b alpha=@slope; end; my.Leak x y; "
       "my.Leak x z slope=2.0; output z",
     "float32 [4] -0 -0.5 -1 -1.5;float32 [4] -0 -2 -4 -6;"},
    {"meaning/clip-has-finite-defaults",
     "input x float32 2; output y; weight m float32 - 5; Log x l; Clip l,,m y",
     "float32 [2] -3.40282e+38 0;"},
    {"meaning/clip-6-has-finite-defaults",
     "opset 6; input x float32 2; output y; Reciprocal x r; Clip r y min=2.0",
     "float32 [2] 3.40282e+38 2;"},
    {"meaning/no-volumes",
     "input x float32 0,1,4,2,2; output y; weight w float32 1,1,2,1,1 1; Conv x,w y",
     "float32 [0,1,3,2,2];"},
    {"retired/scale", X "opset 7; Scale x y scale=2.0", "float32 [4] 0 2 4 6;"},
    {"retired/parametric-softplus",
     "input x float32 2; output y; ParametricSoftplus x y alpha=2.0 beta=20.0",
     "float32 [2] 1.38629 40;"},
    {"retired/mean-variance",
     "opset 7; input x float32 1,2,1,2; output y; MeanVarianceNormalization x y across_channels=1 "
     "normalize_variance=0",
     "float32 [1,2,1,2] -1.5 -0.5 0.5 1.5;"},
    {"retired/image-scaler", PICTURE "opset 7; ImageScaler x y scale=2.0 bias=1.0,",
     "float32 [1,1,2,2] 1 3 5 7;"},
    {"retired/crop", PICTURE "opset 7; Crop x y border=1,0,0,0", "float32 [1,1,2,1] 1 3;"},
    {"retired/affine", X "opset 7; Affine x y alpha=2.0 beta=-1.0", "float32 [4] -1 1 3 5;"},
    {"retired/upsample", PICTURE "opset 7; Upsample x y scales=1.0,1.0,1.0,2.0 mode=linear",
     "float32 [1,1,2,4] 0 0.5 1 1 2 2.5 3 3;"},
    {"fused/conv",
     PICTURE "weight w float32 1,1,1,1 2; com.microsoft.FusedConv x,w,,x y activation=Clip "
             "activation_params=1.0,7.0",
     "float32 [1,1,2,2] 1 3 6 7;"},
    {"fused/gemm",
     "input x float32 1,2; output y; weight w float32 2,2 1,1,-4,4; com.microsoft.FusedGemm x,w y "
     "activation=LeakyRelu activation_alpha=0.5",
     "float32 [1,2] -2 4;"},
    {"fused/layer-norm-of-two-types",
     "opset 13; input x float16 2; output y; weight s float32 2 3; LayerNormalization x,s y "
     "epsilon=0.0",
     "float32 [2] -3 3;"},
    {"fused/skip-rms-norm",
     "input x float32 1,1,2; output y; output s; weight k float32 2 1,5; weight g float32 2 5; "
     "weight b float32 2 0,1; com.microsoft.SkipSimplifiedLayerNormalization x,k,g,b y,,,s",
     "float32 [1,1,2] 1 7;float32 [1,1,2] 1 7;"},
    {"fused/embedding",
     "input x int32 1,2; output y; output n; weight w float32 2,2 0,4,4,0; weight p float32 2,2 "
     "8,0; weight g float32 2 2; weight b float32 2 1; weight m int32 1,2 1,0; "
     "com.microsoft.EmbedLayerNormalization x,,w,p,,g,b,m y,n",
     "float32 [1,2,2] 3 -1 3 -1;int32 [1] 1;"},
    {"fused/attention-between-ends",
     TOKENS "weight w float32 1,3 1,0,2; weight m int32 2 3,1; com.microsoft.Attention x,w,b,m y "
            "num_heads=1",
     "float32 [1,3,1] 4 4 4;"},
    {"fused/attention-to-the-past",
     TOKENS "Sub x,x k; com.microsoft.MultiHeadAttention x,k,x,b y num_heads=1 unidirectional=1",
     "float32 [1,3,1] 1 1.5 2;"},
    {"quantized/attention",
     TOKENS "Cast x q to=2; weight w int8 1,3 1,0,2; weight s float32 - 2; weight m int32 1,3 "
            "1,1,0; com.microsoft.QAttention q,w,b,s,s,m y num_heads=1",
     "float32 [1,3,1] 5 5 5;"},
    {"quantized/blocks",
     "input x float32 1,18; output y; weight w uint8 1,2,8 152; weight s float32 2 1,0.5; weight z "
     "uint8 1 120; com.microsoft.MatMulNBits x,w,s,z y K=18 N=1 bits=4 block_size=16",
     "float32 [1,1] 89;"},
    {"quantized/sum-beyond-a-float",
     "input x float32 1; output y; weight a uint8 1,1001 255; weight b uint8 1001,1 255; "
     "MatMulInteger a,b s;"
     "weight n int32 - 65090020; Sub s,n y",
     "int32 [1,1] 5;"},
    {"quantized/four-bits",
     X "opset 21; weight s float32 - 0.25; QuantizeLinear x,s y output_dtype=22",
     "int8 [4] 0 4 7 7;"},
    {"shape/bound-input",
     "input x float32 3; input k int64 1; output y; weight n int64 1 2; Add k,n m; TopK x,m y,i",
     "float32 [2] 2 1; bound k;"},
    {"shape/from-data", BY_DATA "TopK x,m y,i", "float32 [2] 99 98; 1 late;"},
    {"tail/only-what-follows",
     X "Relu x r; NonZero r n; Cast n f to=1; Add x,x d; ReduceSum d s; Mul f,s y",
     "float32 [1,3] 12 24 36; 3 late;"},
    {"tail/empty-for-zeros", X "NonZero x n; weight i int64 - 2; Gather n,i y axis=1",
     "int64 [1] 3; 2 late;"},
    {"if/constant", X "weight c bool - 1;" BRANCHES("Abs x q"), "float32 [4] -0 -1 -2 -3;"},
    {"if/selects", X "ReduceMin x m; Cast m c to=9;" BRANCHES("Add x,x q"), "float32 [4] 0 2 4 6;"},
    {"if/shapes-differ", BY_DATA "Greater one,m c;" BRANCHES("ReduceMax x q"),
     "float32 [1] 99; 1 late;"},

    {"refused/all-operators", X "Det x a; my.Thing a b; Unique b y",
     "!Det, Unique, my.Thing (first at node 'a')"},
    {"refused/future-opset", X "opset 99; Abs x y", "!Abs at opset 99"},
    {"refused/attribute", X "Relu x y slope=1.0",
     "!node 'y' (Relu): attribute 'slope' is not supported"},
    {"refused/attribute-type", X "Elu x y alpha=1", "!attribute 'alpha' has the wrong type"},
    {"refused/attribute-in-tail", X "NonZero x n; Abs n y slope=1.0", "!(Abs): attribute 'slope'"},
    {"refused/attribute-after-a-failed-rehearsal",
     X "NonZero x n; weight i int64 - 2; Gather n,i g axis=1; Abs g y slope=1.0",
     "!(Abs): attribute 'slope'"},
    {"refused/attribute-in-a-branch",
     BY_DATA "Greater one,m c; graph a; Neg x p slope=1.0; output p; end; graph b; NonZero x q; "
             "output q; end; Not c d; If d y then_branch=$a else_branch=$b",
     "!(Neg): attribute 'slope'"},
    {"refused/input", X "Relu x,x y", "!input 1 is not supported"},
    {"refused/output", X "Relu x y,z", "!output 1 is not supported"},
    {"refused/mode", X "weight p int64 2 1; Pad x,p y mode=mirror",
     "!mode 'mirror' is not supported"},
    {"refused/layout", X "com.microsoft.nchwc.Conv x y", "!NCHWc"},
    {"refused/type", "input x 16 4; output x", "!input 'x' type bfloat16"},
    {"refused/weight-type", X "weight w 16 2 -; Cast w y to=1", "!tensor 'w': type bfloat16"},
    {"refused/cycle", X "Add x,b y; Abs y b", "!cycle"},
    {"refused/missing-value", X "Add x,b y", "!'y' needs 'b'"},
    {"refused/two-writers", X "Abs x y; Neg x y", "!two values are named 'y'"},
    {"refused/short-weight", X "weight w float32 4 -; Add x,w y",
     "!tensor 'w': float32 [4] takes 16 bytes"},
    {"refused/shapes", X "weight w float32 3 1; Add x,w y", "!node 'y' (Add): shapes [4] and [3]"},
    {"refused/free-size", "input x float32 ?,3,?,?; output y; SpaceToDepth x y blocksize=64",
     "!works with 'x' as [1,3,256,256]"},
    {"refused/free-size-channels-last", "input x uint8 1,?,?,3; output x",
     "!works with 'x' as [1,224,224,3]"},
    {"limit/rank", "input x float32 1,1,1,1,1,1,1,1,1; output x", "!limit of 8"},
    {"limit/tensor", "weight s int64 2 40000; ConstantOfShape s y; output y",
     "!GST_NN_MAX_TENSOR_BYTES"},
    {"limit/folding", "weight s int64 2 2000; ConstantOfShape s m; MatMul m,m y; output y",
     "!GST_NN_MAX_FOLDING_WORK"},
    {"limit/recursion", X "function my.F a b; my.F a b; end; my.F x y", "!GST_NN_MAX_NESTING"},
    {NULL},
};
