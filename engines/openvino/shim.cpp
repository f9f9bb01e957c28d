#include "shim.h"

extern "C" {
#include "base/memory.h"
}

#include <openvino/op/constant.hpp>
#include <openvino/op/slice.hpp>
#include <openvino/pass/sdpa_to_paged_attention.hpp>
#include <openvino/runtime/core.hpp>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>

struct shim_program {
    ov::Tensor mapped_file; /* an imported model uses its weights in place */
    ov::CompiledModel compiled;
};

struct shim_request {
    ov::InferRequest infer;
    std::vector<ov::VariableState> states;
    ov::Tensor fetched, drafted;
};

namespace {

/* Never destroyed: at exit, its plugins may be gone before it. */
ov::Core &core() {
    static auto *core = new ov::Core;
    return *core;
}

/* OpenVINO puts a line of source locations before the reason, for each layer that passed it on. */
std::string reason_of(const std::exception &thrown) {
    std::string reason, text = thrown.what();
    for (size_t at = 0, end; at < text.size(); at = end + 1) {
        end = std::min(text.find('\n', at), text.size());
        std::string line = text.substr(at, end - at);
        if (!line.empty() && line.rfind("Exception from ", 0) != 0)
            reason += (reason.empty() ? "" : " ") + line;
    }
    return reason;
}

template <typename Work> hearth_status guarded(const char *doing, hearth_error *error, Work work) noexcept {
    try {
        work();
        return HEARTH_OK;
    } catch (const std::bad_alloc &) {
        return FAIL(error, HEARTH_NO_MEMORY, "OpenVINO has too little memory to %s; use a smaller --ctx", doing);
    } catch (const std::exception &thrown) {
        return FAIL(error, HEARTH_ENGINE_FAILED, "OpenVINO could not %s: %s", doing, reason_of(thrown).c_str());
    } catch (...) {
        return FAIL(error, HEARTH_ENGINE_FAILED, "OpenVINO could not %s", doing);
    }
}

template <typename Read> char *property_text(Read read) {
    char *text = nullptr;
    guarded("read a property", nullptr, [&] { text = xstrdup(read().template as<std::string>().c_str()); });
    return text;
}

/* Between the head and the logits there may be a bias, a soft cap or a conversion. */
ov::Node *head_of(ov::Model &model) {
    ov::Node *node = model.output("logits").get_node();
    for (int steps = 0; steps < 6 && node->get_input_size() > 0; steps++, node = node->get_input_node_ptr(0)) {
        std::string type = node->get_type_name();
        if (type == "Transpose")
            break;
        if (type == "MatMul")
            return node->get_input_partial_shape(0).rank() == 3 ? node : nullptr;
    }
    return nullptr;
}

/* A paged model has its positions on the first axis, and a stateful one on the second. */
void slice_head(ov::Model &model, bool paged) {
    ov::Node *head = head_of(model);
    if (!head)
        return;
    auto number = [](int64_t value) { return ov::op::v0::Constant::create(ov::element::i64, {1}, {value}); };
    ov::Output<ov::Node> first = number(-1);
    if (paged) {
        auto input = std::make_shared<ov::op::v0::Parameter>(ov::element::i64, ov::Shape{1});
        input->output(0).set_names({SHIM_FIRST_ROW});
        model.add_parameters({input});
        first = input;
    }
    head->input(0).replace_source_output(std::make_shared<ov::op::v8::Slice>(
        head->input_value(0), first, number(INT32_MAX), number(1), number(paged ? 0 : 1)));
    model.validate_nodes_and_infer_types();
}

ov::AnyMap settings_of(const shim_build &build) {
    ov::AnyMap settings;
    const char *key;
    json_t *value;
    json_object_foreach (build.properties, key, value)
        settings[key] = std::string(json_string_value(value));
    return settings;
}

shim_tensor described(const ov::element::Type &type, const ov::PartialShape &shape) {
    if (shape.rank().is_dynamic() || shape.size() > SHIM_MAX_RANK)
        throw std::runtime_error("a tensor has an unknown layout");
    shim_tensor tensor = {shape.size(), {}, type.size(), static_cast<int>(ov::element::Type_t(type)), nullptr};
    for (size_t i = 0; i < tensor.rank; i++)
        tensor.shape[i] = shape[i].is_static() ? shape[i].get_length() : 0;
    return tensor;
}

ov::element::Type type_of(const shim_tensor &tensor) { return static_cast<ov::element::Type_t>(tensor.type); }
ov::Shape shape_of(const shim_tensor &tensor) { return {tensor.shape, tensor.shape + tensor.rank}; }

} // namespace

const char *shim_version(void) { return ov::get_openvino_version().buildNumber; }

hearth_status shim_devices(json_t *names, hearth_error *error) {
    return guarded("list its devices", error, [&] {
        for (const std::string &name : core().get_available_devices())
            json_array_append_new(names, json_string(name.c_str()));
    });
}

char *shim_device_property(const char *device, const char *name) {
    return property_text([&] { return core().get_property(device, name); });
}

char *shim_program_property(const shim_program *program, const char *name) {
    return property_text([&] { return program->compiled.get_property(name); });
}

hearth_status shim_compile_decoder(const char *path, const shim_build *build, shim_program **program,
                                   hearth_error *error) {
    return guarded("compile the model", error, [&] {
        std::shared_ptr<ov::Model> model = core().read_model(std::filesystem::u8path(path));
        if (build->paged)
            ov::pass::SDPAToPagedAttention().run_on_model(model);
        if (build->slices_head)
            slice_head(*model, build->paged);
        *program = new shim_program{{}, core().compile_model(model, build->device, settings_of(*build))};
    });
}

hearth_status shim_export(shim_program *program, const char *path, hearth_error *error) {
    return guarded("store the compiled model", error, [&] {
        std::ofstream file;
        file.exceptions(std::ios::failbit | std::ios::badbit);
        file.open(std::filesystem::u8path(path), std::ios::binary);
        program->compiled.export_model(file);
        file.close();
    });
}

hearth_status shim_import(const char *path, const shim_build *build, shim_program **program, hearth_error *error) {
    return guarded("load the compiled model", error, [&] {
        ov::Tensor file = ov::read_tensor_data(std::filesystem::u8path(path));
        *program = new shim_program{file, core().import_model(file, build->device, settings_of(*build))};
    });
}

void shim_program_close(shim_program *program) { delete program; }

size_t shim_input_count(const shim_program *program) { return program->compiled.inputs().size(); }

hearth_status shim_input(const shim_program *program, size_t index, shim_name *name, shim_tensor *port,
                         hearth_error *error) {
    return guarded("describe the model's inputs", error, [&] {
        const ov::Output<const ov::Node> &input = program->compiled.input(index);
        std::snprintf(name->text, sizeof name->text, "%s", input.get_any_name().c_str());
        *port = described(input.get_element_type(), input.get_partial_shape());
    });
}

hearth_status shim_logits_port(const shim_program *program, shim_tensor *port, hearth_error *error) {
    return guarded("find the model's logits", error, [&] {
        const ov::Output<const ov::Node> &logits = program->compiled.output("logits");
        *port = described(logits.get_element_type(), logits.get_partial_shape());
    });
}

hearth_status shim_request_open(shim_program *program, shim_request **request, hearth_error *error) {
    return guarded("start a sequence", error, [&] {
        auto opened = std::make_unique<shim_request>();
        opened->infer = program->compiled.create_infer_request();
        opened->states = opened->infer.query_state();
        /* Saved state must mean the same in another process. */
        std::sort(opened->states.begin(), opened->states.end(),
                  [](const auto &a, const auto &b) { return a.get_name() < b.get_name(); });
        *request = opened.release();
    });
}

void shim_request_close(shim_request *request) { delete request; }

hearth_status shim_bind(shim_request *request, size_t input, const shim_tensor *tensor, hearth_error *error) {
    return guarded("take an input", error, [&] {
        request->infer.set_input_tensor(input, ov::Tensor(type_of(*tensor), shape_of(*tensor), tensor->data));
    });
}

hearth_status shim_infer(shim_request *request, const float **logits, size_t *count, hearth_error *error) {
    return guarded("evaluate the tokens", error, [&] {
        ov::InferRequest &infer = request->infer;
        request->fetched = request->drafted = {};
        infer.infer();
        request->fetched = infer.get_tensor("logits");
        *logits = request->fetched.data<float>();
        *count = request->fetched.get_size();
    });
}

size_t shim_state_count(const shim_request *request) { return request->states.size(); }

hearth_status shim_state_get(shim_request *request, size_t index, shim_tensor *state, hearth_error *error) {
    return guarded("read its KV cache", error, [&] {
        ov::Tensor &tensor = request->fetched = request->states[index].get_state();
        if (!tensor.is_continuous())
            throw std::runtime_error("a tensor has an unknown layout");
        *state = described(tensor.get_element_type(), tensor.get_shape());
        state->data = static_cast<char *>(tensor.data());
    });
}

hearth_status shim_state_draft(shim_request *request, shim_tensor *state, hearth_error *error) {
    return guarded("write its KV cache", error, [&] {
        request->drafted = ov::Tensor(type_of(*state), shape_of(*state));
        state->data = static_cast<char *>(request->drafted.data());
    });
}

hearth_status shim_state_set(shim_request *request, size_t index, hearth_error *error) {
    return guarded("write its KV cache", error, [&] { request->states[index].set_state(request->drafted); });
}

hearth_status shim_state_reset(shim_request *request, hearth_error *error) {
    return guarded("clear its KV cache", error, [&] { request->infer.reset_state(); });
}
