package family

// facts are what holds for some model types in transformers 5.17 and in vLLM. The sweep in
// interop/transformers checks the first. A pattern matches whole parts at the end of a layer's name.
type facts struct {
	types string // apart by spaces

	wide    string // a pattern for layers that are not loaded as a Linear, whatever their names suggest
	touched string // a pattern for layers whose weight the model reads as it loads
	towers  string // a pattern for layers of a tower that has an unusual name
	renames string // pairs of the form stored>loaded, apart by spaces

	inFloat32  string // a pattern for tensors that a plain load widens to F32, and a quantised one does not
	renumbered string // a pattern for layers that vLLM puts in a block of another number

	schemes     string // those that the next two are about, apart by spaces
	unconverted string // a pattern for layers that transformers cannot take in those schemes
	fault       Fault

	experts Experts
}

// usualRenames are harmless in the models that do not have them.
var usualRenames = []rename{{"block_sparse_moe", "mlp"}, {"gate", "router"}, {"mamba", "mixer"}}

const (
	everyLayer = `.*`

	vitRenames = `attention.attention.query>attention.q_proj attention.attention.key>attention.k_proj
		attention.attention.value>attention.v_proj attention.self.query>attention.q_proj attention.self.key>attention.k_proj
		attention.self.value>attention.v_proj attention.output.dense>attention.o_proj attention.output>attention.o_proj
		intermediate.dense>mlp.fc1 output.dense>mlp.fc2 mlp.dense1>mlp.fc1 mlp.dense2>mlp.fc2`
	deformableAttention = `attention_weights|sampling_offsets|output_proj|value_proj|layers\.\d+`
)

var table = []facts{
	// Matrices that are not linear layers.
	{types: "gpt2 gpt-sw3 openai-gpt imagegpt decision_transformer clvp", wide: `c_attn|q_attn|c_proj|c_fc`}, // Conv1D

	{types: "zamba zamba2", wide: `(shared_transf|shared_transformer)\..*`}, // tied between blocks
	{types: "axk2", wide: `W_down|W_up`},                                    // a norm's gate
	{types: "shieldgemma2", wide: `model\.model\..*`},                       // saved under names that do not load

	// Layers that transformers takes in only some schemes.
	{types: "t5 mt5 umt5 udop pop2piano", schemes: "fp8-block", unconverted: `wo`},
	{types: "deepseek_v4", schemes: "fp8-block", unconverted: `compressor\.(wkv|wgate)`},
	// It makes F32 of every tensor with "scale" in its name, and so of the weights too.
	{types: "hy_v4", schemes: "fp8", unconverted: everyLayer, inFloat32: `hc_\w+|\w*sink\w*`},

	// Faults of transformers, which loads fp8-block in one way with a GPU and in another without.
	{
		types: "falcon", schemes: "fp8-block", // Its layers are of a subclass of Linear.
		fault: Fault{
			Loader: Transformers, IsSilent: true,
			Text: "transformers 5.17, on a GPU, drops the scales of this type of model",
		},
	},
	{
		types: "nemotron_h", schemes: "fp8-block", // Its experts name their activation differently.
		fault: Fault{Loader: Transformers, Text: "transformers 5.17 cannot load this type of model on a GPU"},
	},
	{
		// It splits their layers.
		types: "hrm_text qianfan_ocr sapiens2 tipsv2 tipsv2_dpt tipsv2_vision_model", schemes: "fp8-block",
		fault: Fault{Loader: Transformers, Text: "transformers 5.17 cannot load this type of model without a GPU"},
	},
	{
		types: "inkling_mm_model", schemes: "fp8-block",
		fault: Fault{
			Loader: Transformers, IsSilent: true,
			Text: "transformers 5.17, without a GPU, drops scales of this type of model",
		},
	},

	// What vLLM does with some models.
	{types: "jamba", wide: `mamba\.(in|x|dt|out)_proj`}, // It builds Mamba-1's mixer wide.
	{
		types: "mamba falcon_mamba", schemes: "fp8 fp8-block mxfp8 mxfp4 nvfp4", // The mixer is all that these have.
		fault: Fault{Loader: VLLM, Text: "vLLM cannot load this type of model, whose layers it builds wide"},
	},
	{
		types: "gpt_neox bloom", schemes: "nvfp4", // It reorders the rows of every tensor of query_key_value.
		fault: Fault{Loader: VLLM, Text: "vLLM cannot load the second scale of query_key_value"},
	},
	{types: "falcon_h1", renumbered: `mamba\.(in|out)_proj`},

	// Layers that are split or joined at load, in a way that loses their scales.
	{
		types: "hrm_text",
		wide:  `gqkv_proj|gate_up_proj`,
		renames: `attn>self_attn gqkv_proj>gate_proj gqkv_proj>q_proj gqkv_proj>k_proj gqkv_proj>v_proj
			gate_up_proj>gate_proj gate_up_proj>up_proj`,
	},
	{
		types: "jina_embeddings_v3 nomic_bert",
		wide:  `Wqkv`,
		renames: `mixer>self_attn attn>self_attn Wqkv>q_proj Wqkv>k_proj Wqkv>v_proj out_proj>o_proj
			fc11>up_proj fc12>gate_proj fc2>down_proj`,
	},
	{
		types: "radio tipsv2_vision_model",
		wide:  `qkv`,
		renames: `attn.qkv>attention.attention.query attn.qkv>attention.attention.key attn.qkv>attention.attention.value
			attn.proj>attention.output.dense`,
	},
	{
		types:   "sapiens2",
		wide:    `w12`,
		renames: `ffn>mlp w12>gate_proj w12>up_proj w3>down_proj attn>attention proj>o_proj wq>q_proj wk>k_proj wv>v_proj`,
	},
	{
		types:   "minimax_m3_vl",
		wide:    `shared_experts\.(gate|up)_proj`,
		renames: "shared_experts.gate_proj>shared_experts.gate_up_proj",
	},
	{types: "ernie4_5_vl_moe", towers: `resampler_model\..*`},
	{types: "hunyuan_vl", towers: `vit\..*`},
	{types: "qianfan_ocr", towers: `mlp1\.\d+`},
	{types: "cosmos3_omni", towers: `(blocks|deepstack_merger_list)\..*`},

	// Layers whose weight is read at load.
	{
		types: `blt bridgetower chinese_clip_vision_model chmv2 clap clipseg clvp colmodernvbert cvt depth_anything depth_pro
			dinov2 dinov2_with_registers dinov3_vit falcon fastspeech2_conformer fastspeech2_conformer_with_hifigan groupvit
			hiera ijepa kosmos-2 longt5 mgp-str mlcd mlcd_vision_model modernbert modernbert-decoder modernvbert mt5 owlv2
			owlvit pix2struct pop2piano prompt_depth_anything pvt pvt_v2 radio recurrent_gemma rwkv sapiens2 seggpt siglip
			siglip2 siglip2_vision_model siglip_vision_model swiftformer swin2sr switch_transformers t5 timesformer tipsv2_dpt
			tipsv2_vision_model udop umt5 videoprism videoprism_vision_model vitdet vitpose vjepa2 xlstm
			deimv2 lw_detr pe_audio rf_detr xclip`,
		touched: everyLayer,
	},
	{types: "mamba falcon_mamba mamba2", touched: `dt_proj|out_proj`},
	{types: "gpt_bigcode", touched: `c_proj`},
	{types: "nanochat", touched: `o_proj`},
	{types: "neomme", touched: `o_proj|down_proj`},
	{
		types: "d_fine pp_doclayout_v2 pp_doclayout_v3 rt_detr rt_detr_v2 " +
			"grounding-dino mm-grounding-dino mask2former oneformer",
		touched: deformableAttention,
	},

	// Layers that are renamed at load.
	{
		types: `audio-spectrogram-transformer beit deit ijepa lw_detr pixio segformer swin vit vit_mae vit_msn vivit
			zoedepth grounding-dino mm-grounding-dino mask2former maskformer oneformer`,
		renames: vitRenames,
	},
	{types: "d_fine", renames: "fc1>mlp.layers.0 fc2>mlp.layers.1 out_proj>o_proj"},
	{types: "maskformer pp_doclayout_v2 pp_doclayout_v3 rt_detr rt_detr_v2", renames: "fc1>mlp.fc1 fc2>mlp.fc2 out_proj>o_proj"},
	{types: "axk2", renames: "W_down>mlp.fc1 W_up>mlp.fc2 q_b_proj>q_gate_proj"},
	{
		types: "cohere_asr",
		renames: `first_sub_layer>self_attn second_sub_layer>encoder_attn third_sub_layer>mlp query_net>q_proj key_net>k_proj
			value_net>v_proj out_projection>o_proj dense_in>fc1 dense_out>fc2 linear_q>q_proj linear_k>k_proj linear_v>v_proj
			linear_out>o_proj linear_pos>relative_k_proj`,
	},
	{
		types:   "cosmos3_edge cosmos3_omni",
		renames: "to_q>q_proj to_k>k_proj to_v>v_proj to_out>o_proj",
	},
	{types: "cosmos3_edge", renames: "up_proj>fc1 down_proj>fc2"},
	{
		types: "deepseek_v4",
		renames: `attn>self_attn ffn>mlp indexer.compressor>compressor.indexer indexer.wq_b>compressor.indexer.q_b_proj
			indexer.weights_proj>compressor.indexer.scorer.weights_proj wgate>gate_proj wkv>kv_proj wo_a>o_a_proj wo_b>o_b_proj
			wq_a>q_a_proj wq_b>q_b_proj w1>gate_proj w2>down_proj w3>up_proj`,
	},
	{types: "glm5_next kimi_linear", renames: "f_a_proj>forget_gate.f_a_proj f_b_proj>forget_gate.f_b_proj"},
	{types: "hunyuan_vl", renames: "dense_h_to_4h>fc1 dense_4h_to_h>fc2"},
	{types: "hy_v3", renames: "shared_mlp>shared_experts"},
	{types: "hy_v4", renames: "linear_gate>gate_proj"},
	{types: "inkling_mm_model", renames: "attn>self_attn wq_du>q_proj wk_dv>k_proj wv_dv>v_proj wr_du>r_proj wo_ud>o_proj"},
	{types: "laguna", renames: "shared_expert>shared_experts"},
	{types: "step3p7", renames: "share_expert>mlp.shared_experts moe>mlp.experts"},
	{types: "timesfm2_5", renames: "ff0>fc1 ff1>fc2"},
	{types: "tipsv2 tipsv2_text_model tipsv2_vision_model", renames: "attn>self_attn c_fc>fc1 c_proj>fc2"},

	// Stacks of experts.
	{types: "gpt_oss", experts: Turned | LoadsBlocks},
	{types: "qwen3_vl_moe qwen3_vl_moe_text", experts: EitherWay},
	{types: "openai_privacy_filter", experts: Turned},
	{types: "llama4 llama4_text", experts: Turned | SeparateIfCompressed},
	{
		types: `afmoe axk1 axk2 cohere2_moe deepseek_v2 deepseek_v3 deepseek_v32 ernie4_5_moe exaone_moe flex_olmo glm4_moe
			glm4_moe_lite glm4v_moe glm5_next glm_moe_dsa hunyuan_v1_moe hy_v3 jamba laguna longcat_flash mellum mimo_v2_flash
			nemotron_h olmoe qwen2_moe qwen3_5_moe qwen3_5_moe_text qwen3_moe qwen3_next qwen3_omni_moe_thinker solar_open`,
		experts: LoadsSeparate,
	},
}
