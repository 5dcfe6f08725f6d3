using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;

namespace Kinesic.Core
{
    /// <summary>The protocol for one connection and its characters, with no I/O. Use it from one thread.</summary>
    public sealed class Session
    {
        const int Version = 1;
        const double FirstRetryS = 0.25, LongestRetryS = 4, PingS = 5, LongestSilenceS = 20;

        readonly List<Character> characters = new List<Character>();
        readonly Queue<byte[]> outbox = new Queue<byte[]>();
        readonly Queue<Action> events = new Queue<Action>();
        readonly string client = Guid.NewGuid().ToString("N");
        double retryS = FirstRetryS, untilRetryS, sincePingS, silentS;

        public event Action Connected, Disconnected;

        /// <summary>The code and the message of an error that concerns no character here.</summary>
        public event Action<string, string> Error;

        public string Token { get; set; }

        /// <summary>How long a request waits for a connection before it fails.</summary>
        public double PatienceS { get; set; } = 10;

        public bool IsConnected { get; private set; }

        /// <summary>The daemon turned down the token or the version, so trying again is no use.</summary>
        public bool IsRefused { get; private set; }

        /// <summary>Why the last connection failed or was lost, fit to show.</summary>
        public string Problem { get; private set; }

        public string DaemonVersion { get; private set; }
        public string Backend { get; private set; }
        public string[] Gestures { get; private set; } = Array.Empty<string>();
        public string[] Styles { get; private set; } = Array.Empty<string>();

        public bool WantsSocket => !IsOpen && !IsRefused && untilRetryS <= 0;

        /// <summary>Pings go unanswered, as when a headset leaves the Wi-Fi.</summary>
        public bool IsStale => IsOpen && silentS > LongestSilenceS;

        internal bool IsOpen { get; private set; }

        /// <summary>For each bone of a frame, its number in <see cref="Humanoid"/>, or -1.</summary>
        internal int[] FrameBones { get; private set; } = Array.Empty<int>();

        public Character Find(string name)
        {
            foreach (Character character in characters)
                if (character.Name == name) return character;
            return null;
        }

        /// <summary>Subscribes, now or once connected.</summary>
        public void Add(Character character)
        {
            if (Find(character.Name) != null)
                throw new ArgumentException($"there is already a character named {character.Name}");
            characters.Add(character);
            character.Join(this);
        }

        /// <summary>Unsubscribes, and interrupts the lines that this client made for it.</summary>
        public void Remove(Character character)
        {
            if (characters.Remove(character)) character.Leave();
        }

        public void RemoveAll()
        {
            while (characters.Count > 0) Remove(characters[0]);
        }

        /// <summary>Tries again at once, also after a refusal.</summary>
        public void Retry() => (IsRefused, untilRetryS, retryS) = (false, 0, FirstRetryS);

        public void Opened()
        {
            (IsOpen, silentS, sincePingS, Problem) = (true, 0, 0, null);
            string token = string.IsNullOrEmpty(Token) ? null : Token;
            Send(new Item("hello") { ["version"] = Version, ["client"] = client, ["token"] = token });
            foreach (Character character in characters) character.Subscribe();
        }

        /// <summary>The socket closed, or could not be opened.</summary>
        public void Closed(string cause)
        {
            if (!IsRefused) Problem = cause;
            if (IsOpen)
                foreach (Character character in characters) character.Lost(IsConnected);
            if (IsConnected) events.Enqueue(() => Disconnected?.Invoke());
            IsOpen = IsConnected = false;
            outbox.Clear();
            untilRetryS = retryS;
            retryS = Math.Min(2 * retryS, LongestRetryS);
        }

        /// <summary>Keeps no reference to <c>message</c>.</summary>
        public void Receive(ArraySegment<byte> message)
        {
            silentS = 0;
            try
            {
                foreach (Item item in MessageReader.Read(message)) Handle(item);
            }
            catch (InvalidDataException error)
            {
                Raise("message", $"The daemon's answer cannot be read: {error.Message}.");
            }
        }

        /// <summary>Keeps the connection's timers and fires its events. Characters are advanced one by one.</summary>
        public void Advance(double elapsedS)
        {
            // A long frame, as when a level loads, says nothing about the daemon.
            elapsedS = Math.Min(elapsedS, 1);
            untilRetryS -= elapsedS;
            silentS += elapsedS;
            if (IsOpen && (sincePingS += elapsedS) >= PingS)
            {
                sincePingS = 0;
                Send(new Item("ping"));
            }
            foreach (Character character in characters)
            {
                if (IsOpen) character.Retry(elapsedS);
                else character.Wait(elapsedS);
            }
            while (events.Count > 0) events.Dequeue()();
        }

        /// <summary>The next message for the daemon, or null.</summary>
        public byte[] TakeMessage() => outbox.Count > 0 ? MessageWriter.Join(outbox) : null;

        internal void Send(byte[] packed) => outbox.Enqueue(packed);

        void Send(Item item) => Send(MessageWriter.Pack(item));

        void Raise(string code, string message) => events.Enqueue(() => Error?.Invoke(code, message));

        void Handle(Item item)
        {
            if (item.Type == "welcome") Welcome(item);
            else if (Find(item.Text("character")) is Character character) character.Handle(item);
            else if (item.Type == "error")
            {
                string code = item.Text("code");
                if (code == "token" || code == "version") (IsRefused, Problem) = (true, item.Text("message"));
                Raise(code, item.Text("message"));
            }
        }

        void Welcome(Item item)
        {
            FrameBones = item.List("bones").Select(name => Array.IndexOf(Humanoid.Names, name as string)).ToArray();
            Gestures = item.List("gestures").OfType<string>().ToArray();
            Styles = item.List("styles").OfType<string>().ToArray();
            (DaemonVersion, Backend) = (item.Text("daemon"), item.Text("backend"));
            (IsConnected, retryS) = (true, FirstRetryS);
            events.Enqueue(() => Connected?.Invoke());
        }
    }
}
