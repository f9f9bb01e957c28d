/* Untested: this has only been compiled. */
#include "silicon/memory.h"

#include <libproc.h>
#include <mach/mach.h>
#include <sys/sysctl.h>
#include <uv.h>

system_memory system_memory_read(const char *root) {
    (void)root;
    vm_statistics64_data_t pages;
    mach_msg_type_number_t count = HOST_VM_INFO64_COUNT;
    mach_port_t host = mach_host_self();
    bool has_pages = host_statistics64(host, HOST_VM_INFO64, (host_info64_t)&pages, &count) == KERN_SUCCESS;
    mach_port_deallocate(mach_task_self(), host);
    struct xsw_usage swap;
    size_t size = sizeof swap;
    bool has_swap = sysctlbyname("vm.swapusage", &swap, &size, NULL, 0) == 0;
    /* Pages that were read ahead count both as free and as a file's. */
    int64_t spare = has_pages ? (int64_t)pages.free_count - pages.speculative_count + pages.external_page_count +
                                    pages.purgeable_count
                              : 0;
    return (system_memory){
        .total = (int64_t)uv_get_total_memory(),
        .available = has_pages ? spare * (int64_t)vm_kernel_page_size : -1,
        .cgroup_limit = -1,
        .cgroup_available = -1,
        .swap_total = has_swap ? (int64_t)swap.xsu_total : -1,
        .swap_used = has_swap ? (int64_t)swap.xsu_used : -1,
        .pages_swapped_in = has_pages ? (int64_t)pages.swapins : -1,
        .pages_swapped_out = has_pages ? (int64_t)pages.swapouts : -1,
        .zram_capacity = -1,
        .zram_stored = -1,
        .zram_used = -1,
        .pressure = -1,
    };
}

/* The footprint is what a process has written to. Its peak leaves mapped weights out, and so is not reported. */
process_memory process_memory_read(const char *root, int pid) {
    (void)root;
    struct rusage_info_v0 usage;
    if (proc_pid_rusage(pid, RUSAGE_INFO_V0, (rusage_info_t *)&usage) != 0)
        return (process_memory){-1, -1, -1, -1};
    return (process_memory){.resident = (int64_t)usage.ri_resident_size,
                            .peak = -1,
                            .swapped = -1,
                            .anonymous = (int64_t)MIN(usage.ri_phys_footprint, usage.ri_resident_size)};
}
