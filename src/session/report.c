/* A model's profile and capabilities, and a session's metrics, as callers and users see them. */
#include "base/os.h"
#include "session/private.h"

static void list_limitations(hearth_model *model) {
    const hearth_engine_model_info *info = &model->info;
    const measured *found = &model->measured;
    for (const char *const *line = info->limitations; line && *line; line++)
        LIST_PUSH(&model->limitations, *line);
    if (info->appends && !found->appends)
        LIST_PUSH(&model->limitations, "Appending was not measured exact, so this is chat only: nothing is reused.");
    else if (info->rewinds && !found->rewinds)
        LIST_PUSH(&model->limitations, "Rewinding was not measured exact, so it is not used.");
    if (info->saves && !found->saves)
        LIST_PUSH(&model->limitations, "Restoring state was not measured exact, so snapshots are replayed.");
    LIST_PUSH(&model->limitations, NULL);
}

static hearth_capabilities capabilities_of(const hearth_model *model) {
    const hearth_engine_model_info *info = &model->info;
    const measured *found = &model->measured;
    return (hearth_capabilities){
        .can_generate = true,
        .can_stream = true,
        .can_tokenize = true,
        .can_apply_chat_template = info->chat_template != NULL,
        .can_report_metrics = true,
        .can_cancel_prefill = info->appends,
        .can_cancel_decode = true,
        .can_append_tokens = found->appends,
        .can_rewind_to_token = found->rewinds || found->saves,
        .can_remove_tail = found->rewinds,
        .can_read_sequence = true,
        .can_copy_sequence = found->saves,
        .can_snapshot_kv = found->saves,
        .can_restore_kv = found->saves,
        .can_branch_session = true,
        .has_persistent_session = found->appends,
        .reports_kv_bytes = model->engine->memory != NULL,
        .reports_device_memory = model->engine->memory && !text_equals(info->device_class, "cpu"),
        .reports_host_memory = true,
        .reports_swap_pressure = text_equals(os_name, "linux"),
        .supports_kv_quant = info->quantizes_kv,
        .supports_prefix_cache = found->appends,
        .supports_system_prompt_cache = found->appends && (found->rewinds || found->saves),
        .supports_sparse_attn = info->sparse_attention,
        .supports_model_unload = true,
        .supports_idle_evict = true,
        .known_limitations = model->limitations.items,
    };
}

void model_fill_reports(hearth_model *model, uint32_t threads) {
    const hearth_engine_model_info *info = &model->info;
    list_limitations(model);
    model->capabilities = capabilities_of(model);
    model->profile = (hearth_profile){
        .identity = model->identity_text.text,
        .model_family = model->facts.family,
        .format = model->engine->model_format,
        .weights = model->facts.weights,
        .kv_type = model->facts.kv_type,
        .runtime = model->engine->name,
        .runtime_version = info->runtime_version,
        .provider = info->provider,
        .provider_version = info->provider_version,
        .device = info->device,
        .device_class = info->device_class,
        .driver_version = info->driver_version,
        .context = info->context,
        .trained_context = model->facts.trained_context,
        .vocab_size = info->vocab_size,
        .threads = threads,
        .grid = model->measured.grid,
        .batch_size = info->appends ? model->measured.chunk : info->batch_size,
        .parameters = model->facts.parameters,
        .weight_bytes = model->facts.weight_bytes,
        .kv_bytes_per_token = model->facts.kv_bytes_per_token,
    };
}

const hearth_profile *hearth_model_profile(const hearth_model *model) { return &model->profile; }

const hearth_capabilities *hearth_model_capabilities(const hearth_model *model) { return &model->capabilities; }

#define SET_TEXT(field) json_object_set_new(out, #field, json_from_text(in->field))
#define SET_COUNT(field) json_object_set_new(out, #field, json_integer((json_int_t)in->field))
#define SET_REAL(field) json_object_set_new(out, #field, json_real(in->field))
#define SET_FLAG(field) json_object_set_new(out, #field, json_boolean(in->field))

json_t *model_profile_json(const hearth_model *model) {
    const hearth_profile *in = &model->profile;
    json_t *out = json_pack("{s:s, s:s, s:o}", "os", os_name, "arch", os_arch(), "execution_provider",
                            json_from_text(in->provider));
    SET_TEXT(identity), SET_TEXT(model_family), SET_TEXT(format), SET_TEXT(weights), SET_TEXT(kv_type);
    SET_TEXT(runtime), SET_TEXT(runtime_version), SET_TEXT(provider_version);
    SET_TEXT(device), SET_TEXT(device_class), SET_TEXT(driver_version);
    SET_COUNT(context), SET_COUNT(trained_context), SET_COUNT(vocab_size), SET_COUNT(threads);
    SET_COUNT(grid), SET_COUNT(batch_size), SET_COUNT(parameters), SET_COUNT(weight_bytes);
    SET_COUNT(kv_bytes_per_token);
    return out;
}

json_t *model_capabilities_json(const hearth_model *model) {
    const hearth_profile *profile = &model->profile;
    const hearth_capabilities *in = &model->capabilities;
    json_t *out = json_pack(
        "{s:s, s:o, s:o, s:s, s:s, s:s, s:s, s:i, s:n, s:n, s:n}", "backend", profile->runtime, "runtime_version",
        json_from_text(profile->runtime_version), "provider", json_from_text(profile->provider), "os", os_name, "arch",
        os_arch(), "device_class", profile->device_class, "model_format", profile->format, "batch_size",
        (int)profile->batch_size, "max_tested_context", "max_tested_hot_prefix", "max_tested_suffix");
    SET_FLAG(can_generate), SET_FLAG(can_stream), SET_FLAG(can_tokenize), SET_FLAG(can_apply_chat_template);
    SET_FLAG(can_report_metrics), SET_FLAG(can_cancel_prefill), SET_FLAG(can_cancel_decode);
    SET_FLAG(can_append_tokens), SET_FLAG(can_rewind_to_token), SET_FLAG(can_remove_tail);
    SET_FLAG(can_read_sequence), SET_FLAG(can_copy_sequence), SET_FLAG(can_snapshot_kv), SET_FLAG(can_restore_kv);
    SET_FLAG(can_branch_session), SET_FLAG(has_persistent_session);
    SET_FLAG(reports_kv_bytes), SET_FLAG(reports_device_memory), SET_FLAG(reports_host_memory);
    SET_FLAG(reports_swap_pressure), SET_FLAG(supports_kv_quant), SET_FLAG(supports_prefix_cache);
    SET_FLAG(supports_system_prompt_cache), SET_FLAG(supports_sparse_attn), SET_FLAG(supports_model_unload);
    SET_FLAG(supports_idle_evict);
    json_object_set_new(out, "known_limitations", json_from_texts(in->known_limitations));
    return out;
}

json_t *session_usage_json(const hearth_session *session) {
    const hearth_metrics *in = &session->metrics;
    json_t *out = json_object();
    SET_COUNT(prompt_tokens), SET_COUNT(cached_tokens), SET_COUNT(evaluated_tokens), SET_COUNT(completion_tokens);
    SET_COUNT(restored_tokens), SET_COUNT(drafted_tokens), SET_COUNT(accepted_tokens);
    SET_REAL(restore_ms), SET_REAL(prefill_ms), SET_REAL(decode_ms), SET_TEXT(miss_reason);
    return out;
}
