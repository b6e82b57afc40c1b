// Package checkpoint works on models: safetensors files whose FP8 and FP4 weights
// have scales beside them, and the folders that hold them with a config.json.
//
// [Open] pairs each weight with its scales. It knows the layouts of DeepSeek,
// Qwen, compressed-tensors, ModelOpt, Quark, Mistral, gpt-oss, ComfyUI and MLX,
// layer by layer. [Model.Float32s] applies the scales, and [Model.Operator]
// multiplies straight by the stored codes. [Save] writes Operators to a file,
// and [SaveWith] adds tensors and metadata of your own.
//
// A weight is never returned with a scale missing or guessed. Integer-quantised
// layers, and others whose values take more than scales, are listed, but asking
// for their values gives [errors.ErrUnsupported]. FP8 in no known layout is taken for a
// plain cast only if its config, its neighbours and a sample of its values all agree
// that it is one. If you know better than the neighbours and the values, call [OpenUnscaled].
//
// [Convert], [Quantize] and [Dequantize] write a new model, and [Compare] measures
// how two differ. They stream, on up to eight goroutines, in memory that does not
// grow with the size of a tensor.
//
// # Replacing a model
//
// A model is replaced whole or not at all, and is on the disk before the call
// returns. If the program is killed while the new files are being renamed, the folder does not
// open, and the error says how to get the old model back.
package checkpoint
