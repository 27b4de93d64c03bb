// A real Slurm of one node, on loopback, with its own configuration and its own key.
#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <list>
#include <random>

#include "tests/sim/comparing.hpp"

namespace etsim::test {

class SlurmCluster {
 public:
  static constexpr int kLargestArray = 3;

  SlurmCluster() {
    const std::filesystem::path& folder = folder_.path();
    std::string key(64, 0);
    std::random_device entropy;
    for (char& letter : key) letter = static_cast<char>(entropy());
    std::filesystem::permissions(write_file(folder / "key", key), std::filesystem::perms::owner_read);
    write_file(folder / "slurm.conf",
               fmt::format(R"(ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={1}
SlurmdPort={2}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={3}
SlurmdUser={3}
AuthInfo=socket={0}/munge
StateSaveLocation={0}/state
SlurmdSpoolDir={0}/spool
SlurmctldPidFile={0}/controller.pid
SlurmdPidFile={0}/node.pid
ProctrackType=proctrack/pgid
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
MailProg=/bin/true
MaxArraySize={4}
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=2000
PartitionName=all Nodes=localhost Default=YES State=UP
)",
                           folder.string(), ports_[0], ports_[1], getuid(), kLargestArray));
    // Left to choose, slurmd ends where it finds no cgroups, or cannot get one of version 2 from systemd.
    write_file(folder / "cgroup.conf", "CgroupPlugin=cgroup/v1\n");

    // The folder is private, and munged starts in such a one only by force.
    const auto at = [&](const char* option, const char* name) { return option + (folder / name).string(); };
    start({"/usr/sbin/munged", "--foreground", "--force", at("--socket=", "munge"), at("--key-file=", "key"),
           at("--pid-file=", "munge.pid"), at("--seed-file=", "seed")});
    if (!eventually([&] { return std::filesystem::exists(folder / "munge"); }))
      throw std::runtime_error(log());
    start({"/usr/sbin/slurmctld", "-D"});
    start({"/usr/sbin/slurmd", "-D", "-N", "localhost"});
    if (!eventually([&] {
          return has_stopped() || run({"sinfo", "--noheader", "--format=%T"}).output == "idle\n";
        }) ||
        has_stopped()) {
      throw std::runtime_error(log());
    }
  }

  // A job's steps are not in the daemons' process groups.
  ~SlurmCluster() {
    run({"scancel", "--partition=all"});
    eventually([&] { return run({"squeue", "--noheader"}).output.empty(); });
  }

  Words client(const Words& command) const {
    return Words{"env", "SLURM_CONF=" + (folder_.path() / "slurm.conf").string()} + command;
  }
  runtime::ProcessResult run(const Words& command) const { return runtime::run_process(client(command)); }
  const std::array<int, 2>& ports() const { return ports_; }
  std::string log() const { return runtime::read_file(folder_.path() / "log", 1 << 24); }

 private:
  static std::array<int, 2> free_ports() {
    const std::array sockets{socket(AF_INET, SOCK_STREAM, 0), socket(AF_INET, SOCK_STREAM, 0)};
    std::array<int, 2> ports{};
    for (size_t i = 0; i < ports.size(); ++i) {
      sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
      socklen_t size = sizeof address;
      auto* const generic = reinterpret_cast<sockaddr*>(&address);
      if (bind(sockets[i], generic, size) != 0 || getsockname(sockets[i], generic, &size) != 0)
        throw std::runtime_error("no port is free");
      ports[i] = ntohs(address.sin_port);
    }
    for (const int descriptor : sockets) close(descriptor);
    return ports;
  }

  // Slurm listens on the address of the host's name, so nss_wrapper tells it that the name is localhost.
  void start(const Words& daemon) {
    daemons_.emplace_front(client(Words{"LD_PRELOAD=libnss_wrapper.so", "NSS_WRAPPER_HOSTNAME=localhost",
                                        "sh", "-c", R"(exec "$@" >> "$0" 2>&1)", folder_.path() / "log"} +
                                  daemon));
  }

  bool has_stopped() const {
    return std::ranges::any_of(std::array{"fatal:", "not found", "initialization failed"},
                               [&](const char* sign) { return log().find(sign) != std::string::npos; });
  }

  runtime::TemporaryFolder folder_;
  std::array<int, 2> ports_ = free_ports();
  std::list<Background> daemons_;
};

}  // namespace etsim::test
