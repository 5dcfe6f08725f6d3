using System;

namespace Kinesic.Core
{
    /// <summary>A <see cref="Core.Session"/> over a WebSocket that reopens itself. Use it from one thread.</summary>
    public sealed class Connection : IDisposable
    {
        Socket socket;
        Uri address;

        public Session Session { get; } = new Session();

        /// <summary>Where the daemon is. While this is null, requests wait.</summary>
        public Uri Address
        {
            get => address;
            set
            {
                if (value == address) return;
                if (socket != null) Hang("The daemon's address changed.");
                address = value;
                Session.Retry();
            }
        }

        /// <summary>Reads an address as people type it: with no scheme, or as the viewer's http:// one.</summary>
        /// <exception cref="FormatException">It is none, with the cause.</exception>
        public static Uri ParseAddress(string text, string scene = "")
        {
            string url = (text ?? "").Trim();
            bool isBare = !url.Contains("://");
            if (Uri.TryCreate(isBare ? "kinesic://" + url : url, UriKind.Absolute, out Uri parsed) && parsed.Host != "")
            {
                string scheme =
                    parsed.Scheme switch { "ws" or "http" or "kinesic" => "ws", "wss" or "https" => "wss", _ => null };
                int port = parsed.Port < 0 ? DaemonProcess.DefaultPort : parsed.Port;
                string path = string.IsNullOrEmpty(scene) ? parsed.AbsolutePath : "/" + Uri.EscapeDataString(scene);
                // Windows tries ::1 first for this name, and takes seconds to give that up.
                string host = parsed.Host == "localhost" ? "127.0.0.1" : parsed.Host;
                if (scheme != null) return new Uri($"{scheme}://{host}:{port}{path}");
            }
            throw new FormatException($"\"{text}\" is not the daemon's address, which looks like ws://127.0.0.1:7447.");
        }

        /// <summary>Hands the session what has arrived, and fires its events. It never blocks.</summary>
        public void Advance(double elapsedS)
        {
            if (socket == null && address != null && Session.WantsSocket) socket = new Socket(address);
            if (socket != null)
            {
                // Read first: all that came before a failure, such as the reason for it, still counts.
                string failure = socket.Failure;
                if (socket.HasOpened)
                {
                    if (!Session.IsOpen) Session.Opened();
                    socket.Deliver(Session);
                }
                if (failure != null || Session.IsStale)
                    Hang($"{address}: {failure ?? "the daemon stopped answering"}.");
            }
            Session.Advance(elapsedS);
            Flush();
        }

        /// <summary>
        /// Sends what has been asked for since <see cref="Advance"/>, without waiting for the next one.
        /// </summary>
        public void Flush()
        {
            while (socket != null && Session.TakeMessage() is byte[] message) socket.Send(message);
        }

        /// <summary>
        /// Stops this client's lines and closes, in a quarter of a second at most. No thread is left.
        /// </summary>
        public void Dispose()
        {
            Session.RemoveAll();
            Flush();
            socket?.Finish(TimeSpan.FromSeconds(0.25));
            Address = null;
        }

        void Hang(string cause)
        {
            socket.Abort();
            socket = null;
            Session.Closed(cause);
        }
    }
}
