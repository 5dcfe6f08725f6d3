using System;
using System.ComponentModel;
using System.Diagnostics;
using System.Text;
using System.Text.RegularExpressions;

namespace Kinesic.Core
{
    /// <summary>A daemon that this program started. It also stops by itself if this program dies.</summary>
    public sealed class DaemonProcess : IDisposable
    {
        public const int DefaultPort = 7447;

        Process process;
        volatile string url, failure, lastComplaint;

        /// <summary>Null until it is listening.</summary>
        public string Url => url;

        /// <summary>Why it is not running, once it is not.</summary>
        public string Failure => failure;

        /// <summary>Never throws or blocks: watch <see cref="Url"/> and <see cref="Failure"/>.</summary>
        /// <param name="port">0 takes any free one.</param>
        /// <param name="options">More of the command line, such as <c>--backend cpu</c>.</param>
        public DaemonProcess(string executable, int port = 0, string token = null, string options = "")
        {
            // Windows' "Copy as path" adds quotes.
            executable = executable.Trim().Trim('"');
            var start = new ProcessStartInfo(executable, $"serve --port {port} --exit-with-parent {options}")
            {
                UseShellExecute = false,
                CreateNoWindow = true,
                RedirectStandardOutput = true,
                RedirectStandardError = true,
                StandardErrorEncoding = Encoding.UTF8,
            };
            start.Environment["PYTHONIOENCODING"] = "utf-8";
            if (string.IsNullOrEmpty(token)) start.Environment.Remove("KINESIC_TOKEN");
            else start.Environment["KINESIC_TOKEN"] = token;
            process = new Process { StartInfo = start };
            process.OutputDataReceived += (_, line) =>
            {
                if (url == null && Regex.Match(line.Data ?? "", @"ws://\S+") is { Success: true } match)
                    url = match.Value;
            };
            process.ErrorDataReceived += (_, line) =>
            {
                if (line.Data == null) failure = $"The daemon stopped. {lastComplaint}".TrimEnd();
                else if (line.Data.Trim() != "") lastComplaint = line.Data.Trim();
            };
            try
            {
                process.Start();
                process.BeginOutputReadLine();
                process.BeginErrorReadLine();
            }
            catch (Exception error) when (error is Win32Exception or InvalidOperationException or NotSupportedException)
            {
                failure = $"Cannot start \"{executable}\": {error.Message}";
                process.Dispose();
                process = null;
            }
        }

        /// <summary>
        /// Leaves it running until this program ends. Returns a ticket for <see cref="Stop"/>, or "".
        /// </summary>
        public string Detach()
        {
            if (process == null) return "";
            string ticket = process.HasExited ? "" : TicketOf(process);
            process.Dispose();
            process = null;
            return ticket;
        }

        /// <summary>
        /// Stops a detached daemon. The ticket holds its start time, as its id may since have been reused.
        /// </summary>
        public static void Stop(string ticket)
        {
            if (ticket == "") return;
            try
            {
                using Process found = Process.GetProcessById(int.Parse(ticket.Split(' ')[0]));
                if (TicketOf(found) == ticket) found.Kill();
            }
            catch (Exception error) when (error is ArgumentException or InvalidOperationException or Win32Exception)
            {
                // It has stopped already.
            }
        }

        public void Dispose()
        {
            try
            {
                process?.Kill();
            }
            catch (Exception error) when (error is InvalidOperationException or Win32Exception)
            {
                // It has stopped already.
            }
            process?.Dispose();
            process = null;
        }

        static string TicketOf(Process process) => $"{process.Id} {process.StartTime.ToUniversalTime().Ticks}";
    }
}
